//! Links to a Presence relay. In the greeting, the relay must show that it knows our token before
//! we send it.

use std::time::Duration;

use presence_proto::light::Binding;
use presence_proto::link::Control;
use presence_proto::relay::Refusal;
use presence_proto::relay::page::Page;
use presence_proto::relay::token::Challenger;
use tokio::time::timeout;

use super::event::RelayStatus;
use super::light;
use super::notice::Source;
use super::relay::{Failure, Relay};
use super::wording::{UNKNOWN_TOKEN, UNPROVED_OVER_HTTP, quoted, refusal};
use crate::wire::light::LightWire;
use crate::wire::{ReadFrames, WireError, WriteFrames};

/// Each of a greeting's two exchanges may take this long.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

/// Connects and greets, and then runs the link until it ends.
pub(super) async fn link(relay: &mut Relay, page: Page) -> Result<(), Failure> {
    let (mut wire, binding) = Box::pin(light::connect(relay, page.light)).await?;
    Box::pin(greet(relay, &page, &mut wire, binding)).await?;
    relay.report(RelayStatus::Linked).await;
    let source = Source::Relay(relay.url.clone());
    match relay.shared.run_link(wire, source, true).await {
        Some(reason) => Err(Failure::Refused(refusal(&reason))),
        None => Ok(()),
    }
}

async fn greet(
    relay: &Relay,
    page: &Page,
    wire: &mut LightWire,
    binding: Binding,
) -> Result<(), Failure> {
    let token = match &relay.shared.config.token {
        Some(token) if page.proves_token => challenge(wire, token, binding).await?,
        _ => relay.token_without_proof(),
    };
    let lacks_proof = relay.withholds_token() && !page.proves_token;
    match exchange(wire, Control::Hello { token }).await? {
        Control::Welcome => Ok(()),
        Control::Refused(reason) if lacks_proof && *reason == Refusal::TokenMissing.to_string() => {
            Err(relay.refused_without_token(UNPROVED_OVER_HTTP.into()))
        }
        Control::Refused(reason) => Err(Failure::Refused(refusal(&reason))),
        _ => Err(unfinished(WireError::Unexpected)),
    }
}

/// Returns the token if the relay has shown that it knows it, and `None` if the relay asks for none.
async fn challenge(
    wire: &mut LightWire,
    token: &str,
    binding: Binding,
) -> Result<Option<String>, Failure> {
    let (challenger, challenge) = Challenger::begin(token, binding, &mut rand::rng());
    let Control::Proofs(proofs) = exchange(wire, Control::Challenge(challenge)).await? else {
        return Err(unfinished(WireError::Unexpected));
    };
    if proofs.is_empty() {
        return Ok(None);
    }
    if challenger.is_convinced_by(&proofs) {
        return Ok(Some(token.to_owned()));
    }
    // This lets an honest relay log the refusal. Whatever the answer is, the long pause after a refusal
    // follows, so that an impostor cannot guess again at once.
    let _ = exchange(wire, Control::Hello { token: None }).await;
    Err(Failure::Refused(UNKNOWN_TOKEN.into()))
}

async fn exchange(wire: &mut LightWire, question: Control) -> Result<Control, Failure> {
    let answer = async {
        wire.writer.control(question).await?;
        wire.reader.greeting().await
    };
    timeout(ANSWER_TIMEOUT, answer)
        .await
        .map_err(WireError::lost)
        .flatten()
        .map_err(unfinished)
}

fn unfinished(error: WireError) -> Failure {
    // The cause may repeat what the other end sent.
    let cause = if let WireError::Lost(cause) = &error {
        quoted(cause)
    } else {
        error.to_string()
    };
    Failure::Unreachable(format!(
        "it did not finish the greeting ({cause}); check the relay's log"
    ))
}
