//! The HTTP proxy that the environment names. iroh's own lookup ignores the scheme and `NO_PROXY`.

use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

/// These hosts are never proxied, since a proxy would take them to mean itself.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

pub(super) fn for_url(target: &Url) -> Option<Url> {
    choose(target, |name| std::env::var(name).ok())
}

fn choose(target: &Url, environment: impl Fn(&str) -> Option<String>) -> Option<Url> {
    let setting = |name: &str| {
        [name.to_owned(), name.to_uppercase()]
            .iter()
            .filter_map(|name| environment(name))
            .find(|value| !value.is_empty())
    };
    let proxy = setting(&format!("{}_proxy", target.scheme())).or_else(|| setting("all_proxy"))?;
    let proxy = if proxy.contains("://") {
        proxy
    } else {
        format!("http://{proxy}")
    };
    let exceptions = format!("{LOOPBACK},{}", setting("no_proxy").unwrap_or_default());
    let matcher = Matcher::builder().all(proxy.clone()).no(exceptions).build();
    matcher.intercept(&target.as_str().parse().ok()?)?;
    Url::parse(&proxy)
        .ok()
        .filter(|proxy| matches!(proxy.scheme(), "http" | "https"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scheme_and_the_exceptions_decide() {
        let cases: [(&[(&str, &str)], _); 6] = [
            (
                &[("HTTPS_PROXY", "http://u:p@proxy:8080")],
                Some("http://u:p@proxy:8080/"),
            ),
            (
                &[("https_proxy", ""), ("ALL_PROXY", "proxy:8080")],
                Some("http://proxy:8080/"),
            ),
            (&[("HTTP_PROXY", "http://proxy:8080")], None),
            (
                &[
                    ("HTTPS_PROXY", "http://proxy:8080"),
                    ("no_proxy", "a.test, .example.com"),
                ],
                None,
            ),
            (&[("ALL_PROXY", "socks5://proxy:1080")], None),
            (&[], None),
        ];
        for (variables, expected) in cases {
            let lookup = |name: &str| {
                variables
                    .iter()
                    .find(|(key, _)| *key == name)
                    .map(|(_, v)| v.to_string())
            };
            let chosen = choose(&"https://relay.example.com".parse().unwrap(), lookup);
            assert_eq!(chosen.as_ref().map(Url::as_str), expected, "{variables:?}");
        }
    }

    #[test]
    fn loopback_is_never_proxied() {
        for url in [
            "http://localhost:3340",
            "http://127.0.0.1:3340",
            "http://[::1]:3340",
        ] {
            assert_eq!(
                choose(&url.parse().unwrap(), |name| (name == "http_proxy")
                    .then(|| "proxy:1".into())),
                None
            );
        }
    }
}
