//! What a simulated machine is working on.

use std::sync::Arc;

use presence_proto::footprint::{
    Change, ChangedFile, Digest, Footprint, Hunk, ObjectId, Reference, Route, Symbols, Tips,
};
use presence_proto::session::{Activity, Kind, Session};
use presence_proto::state::Work;
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;

pub const SESSIONS: usize = 5;
/// Every simulated machine has changed its first lines.
pub const CONTESTED_FILE: &str = "src/lib.rs";
const FILES_PER_SESSION: usize = 3;

/// Five agents in one checkout, which has sixteen changed files. `base` is the blob of [`CONTESTED_FILE`].
pub fn of_machine(number: usize, base: ObjectId, now: Timestamp) -> Work {
    let checkout = Name::from(format!("{number:012x}"));
    let session = |index| {
        let path = |file| RepoPath::from(format!("src/area_{number}/part_{index}_{file}.rs"));
        Session {
            id: format!("{:032x}", rand::random::<u128>()).into(),
            name: format!("Agent{number}x{index}").into(),
            kind: Kind::Agent,
            platform: Some("claude-code".into()),
            user: Some(format!("Developer {number}").into()),
            task: Some(
                format!("Move part {index} of area {number} to the new storage interface").into(),
            ),
            activity: Activity::Working,
            branch: Some(format!("feature/area-{number}").into()),
            head: Some(format!("{number:040x}").into()),
            checkout: Some(checkout.clone()),
            files: (0..FILES_PER_SESSION).map(path).collect(),
            files_total: FILES_PER_SESSION as u32,
            started_at: now,
            updated_at: now,
            ..Session::default()
        }
    };
    let mut work = Work::new((0..SESSIONS).map(session).collect());
    work.sessions[0].files.push(CONTESTED_FILE.into());
    work.sessions[0].files_total += 1;

    let changed = |path: &RepoPath| {
        let base = if path.as_str() == CONTESTED_FILE {
            base
        } else {
            ObjectId::Sha1(rand::random())
        };
        let hunks = [0, 12, 30].map(|start| Hunk {
            start,
            len: 2,
            digest: Digest(rand::random()),
        });
        let used = ["open_store", "read_batch"].map(|name| Reference {
            name: name.into(),
            route: Route::Bare,
        });
        ChangedFile {
            path: path.clone(),
            committed: false,
            change: Change::Edited {
                base,
                hunks: hunks.into(),
            },
            symbols: Symbols::new(Vec::new(), used.into(), Vec::new()),
        }
    };
    let files = work
        .sessions
        .iter()
        .flat_map(|session| &session.files)
        .map(changed)
        .collect();
    work.footprints.insert(
        checkout,
        Arc::new(Footprint::new(Tips::default(), files, 0)),
    );
    work
}
