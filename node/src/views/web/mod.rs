//! `presence web`: the page in `page/`, and a stream of scenes for it, on loopback.

mod guard;

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::Uri;
use axum::http::header::CONTENT_TYPE;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use presence_system::error::Error;
use tokio::sync::watch;

use self::guard::Token;
use crate::views::scene::Showing;

/// The interval between heartbeats. The page says that it is out of date after missing three.
const BEAT: Duration = Duration::from_secs(4);
const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const FILES: [(&str, &str, &str); 10] = [
    (
        "",
        "text/html; charset=utf-8",
        include_str!("../../../page/index.html"),
    ),
    (
        "icon.svg",
        "image/svg+xml",
        include_str!("../../../page/icon.svg"),
    ),
    ("frame.css", STYLE, include_str!("../../../page/frame.css")),
    (
        "panels.css",
        STYLE,
        include_str!("../../../page/panels.css"),
    ),
    ("map.css", STYLE, include_str!("../../../page/map.css")),
    ("dom.js", SCRIPT, include_str!("../../../page/dom.js")),
    ("main.js", SCRIPT, include_str!("../../../page/main.js")),
    ("map.js", SCRIPT, include_str!("../../../page/map.js")),
    ("stream.js", SCRIPT, include_str!("../../../page/stream.js")),
    ("panels.js", SCRIPT, include_str!("../../../page/panels.js")),
];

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
    pub async fn serve(self, feed: watch::Receiver<Showing>) -> Result<()> {
        let folder = self.token.folder();
        let mut routes = Router::new().route(&format!("{folder}events"), get(events));
        routes = routes.route(folder.trim_end_matches('/'), get(add_slash));
        for (name, kind, content) in FILES {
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

/// The page names its other files from its own address, which must therefore end in a slash.
async fn add_slash(uri: Uri) -> Redirect {
    let address = match uri.query() {
        Some(query) => format!("{}/?{query}", uri.path()),
        None => format!("{}/", uri.path()),
    };
    Redirect::temporary(&address)
}
