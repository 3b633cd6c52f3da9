//! Tests on real repositories in scratch folders.

mod attribution;
mod fetching;
mod merging;
mod parsing;
mod staying_current;

use std::time::Duration;

use super::{Finding, Inventory, InventoryUpdater, Merger, Source, Standing, Verdict, Wants};
use crate::branches::{Lister, Listing};
use crate::checkout::Options;
use crate::compare::Level;
use crate::git::{Access, BranchGlobs, Config, Environment, Remote, RemoteChoice};
use crate::tests::{Checkout, Team, numbered_lines};

/// A clone, and what a daemon keeps for it.
struct Node {
    clone: Checkout,
    wants: Wants,
    listing: Option<Listing>,
    updater: InventoryUpdater,
    merger: Merger,
    inventory: Inventory,
}

impl Node {
    fn new(clone: Checkout) -> Self {
        let git_dir = clone.git("rev-parse --path-format=absolute --git-common-dir");
        Self {
            wants: Wants {
                remote: Some("origin".into()),
                ..Wants::default()
            },
            listing: None,
            updater: InventoryUpdater::new(git_dir.into(), clone.0.with_extension("cache")),
            merger: Merger::default(),
            inventory: Inventory::default(),
            clone,
        }
    }

    /// One round of the schedule, with a new listing or with the last one.
    fn update(&mut self, lists: bool) {
        let (root, snapshot) = (self.clone.0.clone(), self.clone.scan_with(self.options()));
        self.wants.checkouts = vec![Standing {
            root: root.clone(),
            head: snapshot.head,
            target: snapshot.target,
        }];
        let round = async {
            let environment = Environment::current();
            let config = Config::read(&root, &environment).await.unwrap();
            let remote =
                Remote::resolve(&RemoteChoice::Name("origin".into()), &config, &root).unwrap();
            let (timeout, committer_email) = (Duration::from_secs(45), String::new());
            let mut lister = Lister::new(root.with_extension("listing"));
            let access = Access {
                root,
                config,
                remote,
                environment,
                timeout,
                committer_email,
                connections: Default::default(),
            };
            let mut failure = None;
            if lists {
                match lister.list(&access).await {
                    Ok(listing) => self.listing = Some(listing),
                    Err(error) => failure = Some(error.detail),
                }
            }
            let (listing, access) = (self.listing.as_ref(), failure.is_none().then_some(&access));
            let source = Source {
                listing,
                access,
                failure: failure.as_deref(),
                is_forced: false,
            };
            self.updater.update(&self.wants, source).await
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        self.inventory = Inventory::clone(&runtime.block_on(round));
    }

    fn options(&self) -> Options {
        Options {
            trunks: self.wants.trunks.clone(),
            ..Options::default()
        }
    }

    fn compare(&mut self) -> Vec<Verdict> {
        self.merger
            .verdicts(&self.clone.scan_with(self.options()), &self.inventory)
    }

    /// Fetches and compares, which must leave no gap.
    #[track_caller]
    fn verdicts(&mut self) -> Vec<Verdict> {
        self.update(true);
        let verdicts = self.compare();
        assert_eq!([&self.inventory.gaps, self.merger.gaps()].concat(), []);
        verdicts
    }

    #[track_caller]
    fn rows(&mut self) -> Vec<String> {
        rows(&self.verdicts())
    }
}

/// As in `origin/main a.txt [[4, 4]]`.
fn rows(verdicts: &[Verdict]) -> Vec<String> {
    let rows = verdicts.iter().flat_map(|verdict| {
        verdict.overlaps.iter().map(|overlap| {
            assert_eq!(
                overlap.level,
                if !overlap.clashes.is_empty() {
                    Level::Symbol
                } else {
                    Level::Lines
                }
            );
            format!("{} {} {:?}", verdict.name, overlap.path, overlap.lines)
        })
    });
    rows.collect()
}

const NO_ROWS: [&str; 0] = [];

/// A remote with `a.txt` and `b.txt`, our node, and a colleague's clone.
fn two_people() -> (Team, Node, Checkout) {
    let team = Team::new(&[
        ("a.txt", &numbered_lines()),
        ("b.txt", &numbered_lines().replace("line", "row")),
    ]);
    let (ours, theirs) = team.pair();
    (team, Node::new(ours), theirs)
}

impl Checkout {
    /// Changes line `number` of `a.txt`, counted from 0.
    fn edit(&self, number: usize, text: &str) {
        let content = std::fs::read_to_string(self.0.join("a.txt")).unwrap();
        let mut lines: Vec<_> = content.lines().collect();
        lines[number] = text;
        self.write("a.txt", lines.join("\n") + "\n");
    }

    fn push_as(&self, branch: &str) {
        self.commit();
        self.git(&format!("push --force origin HEAD:refs/heads/{branch}"));
    }

    /// Pushes one edit as `branch`, on top of the remote's branch `from`.
    fn push_edit(&self, from: &str, branch: &str, number: usize, text: &str) {
        self.git(&format!("checkout --detach origin/{from}"));
        self.edit(number, text);
        self.push_as(branch);
    }
}

impl Merger {
    pub(crate) fn verdicts(
        &mut self,
        ours: &crate::checkout::Snapshot,
        inventory: &Inventory,
    ) -> Vec<Verdict> {
        let verdict = |finding| match finding {
            Finding::New(verdict) => verdict,
            Finding::AsBefore(name) => panic!("no verdict on {name} is known"),
        };
        let mut comparer = crate::compare::Comparer::new(&ours.root);
        comparer.also_read(&inventory.objects);
        let findings = self.compare(&mut comparer.open(), ours, inventory, |_| false);
        findings.into_iter().map(verdict).collect()
    }
}
