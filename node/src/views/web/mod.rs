//! `presence web`: the page in `page/`, and a stream of scenes for it, on loopback.

mod guard;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::extract::State;
use axum::http::Uri;
use axum::http::header::CONTENT_TYPE;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use axum::{Json, Router};
use presence_system::error::Error;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use self::guard::Token;
use crate::api::Branches;
use crate::api::client::{Connection, Query};
use crate::settings::home::Home;
use crate::views::scene::{Landing, Showing};

/// The interval between heartbeats. The page says that it is out of date after missing three.
const BEAT: Duration = Duration::from_secs(4);

/// Each of the page's files, as its name, its content type and its content.
macro_rules! files {
    ($($kind:expr => [$($name:literal),*]),* $(,)?) => {
        &[$($(($name, $kind, include_str!(concat!("../../../page/", $name)))),*),*]
    };
}
const FILES: &[(&str, &str, &str)] = files! {
    "text/html; charset=utf-8" => ["index.html"],
    "image/svg+xml" => ["icon.svg"],
    "text/css; charset=utf-8" => ["frame.css", "panels.css", "map.css", "branches.css"],
    "text/javascript; charset=utf-8" => [
        "main.js", "dom.js", "stream.js", "filter.js", "panels.js", "collisions.js", "plan.js",
        "map.js", "branches.js"
    ],
};

pub struct Server {
    listener: TcpListener,
    token: Token,
}

impl Server {
    /// Port 0 is any free one.
    pub fn bind(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Error::system(format!("cannot listen on port {port}: {error}"))
                .hint("Choose another with --port.")
        })?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            listener,
            token: Token::random(),
        })
    }

    pub fn address(&self) -> Result<String> {
        Ok(format!(
            "http://{}{}",
            self.listener.local_addr()?,
            self.token.folder()
        ))
    }

    #[tokio::main(flavor = "current_thread")]
    pub async fn serve(
        self,
        feed: watch::Receiver<Showing>,
        branches: Query<Branches>,
    ) -> Result<()> {
        let folder = self.token.folder();
        let mut routes = Router::new().route(&format!("{folder}events"), get(events));
        routes = routes.route(folder.trim_end_matches('/'), get(add_slash));
        let landing = get(landing).with_state(Arc::new(branches));
        routes = routes.route(&format!("{folder}branches"), landing);
        for &(name, kind, content) in FILES {
            let name = name.trim_end_matches("index.html");
            routes = routes.route(
                &format!("{folder}{name}"),
                get(([(CONTENT_TYPE, kind)], content)),
            );
        }
        let guarded = routes.layer(axum::middleware::from_fn_with_state(
            self.token.clone(),
            guard::admit,
        ));
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        Ok(axum::serve(listener, guarded.with_state(feed)).await?)
    }
}

/// Streams the present scene, and then each new one. A slow reader skips to the latest.
async fn events(State(mut feed): State<watch::Receiver<Showing>>) -> impl IntoResponse {
    feed.mark_changed();
    let scenes = futures_util::stream::unfold(feed, async |mut feed| {
        feed.changed().await.ok()?;
        let event = Event::default().json_data(&*feed.borrow_and_update());
        Some((event, feed))
    });
    let beat = Event::default().event("beat").data("null");
    Sse::new(scenes).keep_alive(KeepAlive::new().interval(BEAT).event(beat))
}

/// Answers with the order of landing, or with `null` while no daemon runs.
async fn landing(State(query): State<Arc<Query<Branches>>>) -> impl IntoResponse {
    let ask = move || -> Result<Option<Landing>> {
        // Whoever stopped the daemon does not want a forgotten tab to start it again.
        let Some(mut connection) = Connection::open(&Home::locate()?)? else {
            return Ok(None);
        };
        connection.send(&query)?;
        Ok(Some(Landing::of(&connection.receive(&query)?.parse()?)))
    };
    Json(match spawn_blocking(ask).await {
        Ok(Ok(landing)) => landing,
        Ok(Err(error)) => Some(Landing::failed(&format!("{error:#}"))),
        Err(error) => Some(Landing::failed(&error.to_string())),
    })
}

/// The page names its other files from its own address, which must therefore end in a slash.
async fn add_slash(uri: Uri) -> Redirect {
    let address = match uri.query() {
        Some(query) => format!("{}/?{query}", uri.path()),
        None => format!("{}/", uri.path()),
    };
    Redirect::temporary(&address)
}
