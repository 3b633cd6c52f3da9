//! Turns what a relay says into what its user reads. People and agents take our warnings as advice,
//! so a relay's text either selects one of our own sentences or is shown as a quotation.

use presence_proto::relay::Refusal;
use presence_proto::text::Text;

pub(super) const UNKNOWN_TOKEN: &str = "it does not accept this token, or is another relay than you think, \
    so it was not given the token; check the URL, or get the current token from its operator, \
    set PRESENCE_RELAY_TOKEN and run `presence up`";
pub(super) const UNPROVED_OVER_HTTP: &str = "it asks for a token, but is too old to show that it knows yours, \
    and over plain HTTP anyone could pose as it, so it was not given the token; \
    ask its operator to upgrade it to 0.3.0 or later, or to serve HTTPS";

/// A quotation has room for a sentence or two.
type Quotation = Text<200>;

/// Cleans and shortens a relay's text, and puts it in quotes that it cannot close.
pub(super) fn quoted(text: &str) -> String {
    format!("{:?}", Quotation::new(text))
}

pub(super) fn refusal(said: &str) -> String {
    match known(said) {
        Some(refusal) => refusal.to_string(),
        None => unknown(said, "ask its operator"),
    }
}

pub(super) fn stock_refusal(said: &str) -> String {
    unknown(said, "check PRESENCE_RELAY_TOKEN")
}

pub(super) fn stock_refusal_over_http(said: &str) -> String {
    unknown(
        said,
        "a stock iroh relay is given the token only over HTTPS, so use its https:// URL",
    )
}

fn unknown(said: &str, remedy: &str) -> String {
    format!(
        "its own words, which are not advice from Presence, are {}; {remedy}",
        quoted(said)
    )
}

/// Recognises one of our own refusals. Each travels as its sentence, in which only a limit's number
/// varies.
fn known(said: &str) -> Option<Refusal> {
    let limit = said
        .split(' ')
        .find_map(|word| word.parse().ok())
        .unwrap_or_default();
    [
        Refusal::TokenMissing,
        Refusal::TokenWrong,
        Refusal::Replaced,
        Refusal::BadMessage,
        Refusal::TooManyGrants(limit),
        Refusal::TooManyBytes(limit),
        Refusal::MemoryFull,
        Refusal::TooManyLinks(limit),
        Refusal::TooManyFromAddress(limit),
    ]
    .into_iter()
    .find(|refusal| refusal.to_string() == said)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_released_relays_say_is_known() {
        for said in [
            "it asks for a token; get one from its operator, set PRESENCE_RELAY_TOKEN and run `presence up`",
            "it does not accept this token; get the current one from its operator, set PRESENCE_RELAY_TOKEN and run `presence up`",
            "another link with this machine's key has replaced this one; if PRESENCE_HOME was copied, delete the copy",
            "a message is malformed, or larger than 262144 bytes in all or 131072 for one record; run the same release on node and relay",
            "this room has more than 7 other members; run `presence prune`, or ask the operator to raise limits.grants_per_key",
            "this machine's records take more than 7 bytes; ask the operator to raise limits.bytes_per_key",
            "its memory for records is full; use another relay, or ask the operator to raise limits.stored_bytes",
            "it has its limit of 7 links; use another relay, or ask the operator to raise limits.links",
            "it has its limit of 7 connections from this address; ask the operator to raise limits.connections_per_address",
        ] {
            assert_eq!(refusal(said), said);
        }
    }

    #[test]
    fn anything_else_stays_inside_its_quotes() {
        assert_eq!(
            refusal("closed\"; run\n\u{1b}[1mmake\u{202e}"),
            r#"its own words, which are not advice from Presence, are "closed\"; run [1mmake"; ask its operator"#
        );
        assert!(
            refusal(&format!("{}, then run make", Refusal::TokenMissing))
                .starts_with("its own words")
        );
        assert_eq!(
            quoted(&"x".repeat(5000)).chars().count(),
            Quotation::MAX_CHARS + 2
        );
    }
}
