//! Renders the answer of `overlap`.

use std::collections::BTreeMap;

use presence_repo::compare::Level;

use super::table::{Column, cell, layout, path, plain};
use super::{FAINT, PLAIN, STRONG, age, count, style, width};
use crate::api::{Coverage, OverlapRow, Overlaps, Source, Verdict};
use crate::views::scene::overlap::{Quote, clash, facts, origin, steps};
use crate::views::scene::{Ages, Tone, clean};

/// `with` is the side or source that was asked about, if the question was only about one.
pub fn overlaps(found: &Overlaps, with: Option<&str>) -> String {
    let all_clear = match with {
        Some(with) => format!("No overlaps with {}.", clean(with)),
        None => "No overlaps.".into(),
    };
    report(found, rows, &all_clear)
}

/// Renders the overlaps of several checkouts, each under its name.
pub fn all_overlaps(found: &Overlaps) -> String {
    let by_checkout = |all: &[OverlapRow]| {
        let mut sides = BTreeMap::<_, Vec<_>>::new();
        for row in all {
            let side = row
                .our_side
                .as_ref()
                .map(|side| (&side.our_checkout, &side.ours));
            sides.entry(side).or_default().push(row.clone());
        }
        let paragraphs = sides.into_iter().map(|(side, own)| {
            let heading = side.map(|(checkout, name)| {
                format!(
                    "{STRONG}{}{STRONG:#} in {}\n",
                    clean(name),
                    clean(&checkout.to_string_lossy())
                )
            });
            heading.unwrap_or_default() + &rows(&own)
        });
        paragraphs.collect::<Vec<_>>().join("\n")
    };
    report(
        found,
        by_checkout,
        "No overlaps in any checkout on this machine.",
    )
}

fn report(found: &Overlaps, rows: impl Fn(&[OverlapRow]) -> String, all_clear: &str) -> String {
    let gaps = not_compared(found.compared.completeness.gaps());
    if !found.overlaps.is_empty() {
        return rows(&found.overlaps) + &gaps;
    }
    let coverage = coverage(&found.compared);
    if found.verdict() == Verdict::Clear {
        format!("{all_clear}\n{coverage}")
    } else {
        format!("Could not tell: no overlap was found, but some work is unknown.\n{coverage}{gaps}")
    }
}

fn not_compared(gaps: &[String]) -> String {
    gaps.iter()
        .map(|gap| format!("Not compared: {}\n", clean(gap)))
        .collect()
}

pub fn muted(rows: &[OverlapRow]) -> String {
    let line = |row: &OverlapRow| {
        let path = &row.overlap.path;
        let with = clean(&row.with);
        if row.muted {
            format!("Muted {path} with {with}, until that side changes it again.\n")
        } else {
            format!("Unmuted {path} with {with}.\n")
        }
    };
    if rows.is_empty() {
        "None of that was muted.\n".into()
    } else {
        rows.iter().map(line).collect()
    }
}

/// Renders a table. An overlap that is more than a shared file gets its details and the next step
/// below its row.
fn rows(rows: &[OverlapRow]) -> String {
    let cells = |row: &OverlapRow| {
        let level = row.overlap.level;
        let remark = if row.muted {
            "muted"
        } else if row.overlap.quiet {
            "quiet"
        } else {
            ""
        };
        let tone = if row.is_loud() {
            Tone::of(level)
        } else {
            Tone::Faint
        };
        let about = match (&row.task, row.source) {
            (Some(task), _) => task.to_string(),
            (None, Source::Session) => String::new(),
            (None, Source::Parked) => format!("parked work{}", origin(row, str::to_owned)),
            (None, Source::Branch | Source::Trunk) => {
                origin(row, str::to_owned).trim_start().into()
            }
        };
        [
            cell(format!("{level:?}").to_lowercase(), style(tone)),
            path(&row.overlap.path, PLAIN),
            plain(row.overlap.symbol.as_deref().unwrap_or_default()),
            cell(clean(&row.with), STRONG),
            cell(remark, FAINT),
            plain(about),
        ]
    };
    let columns = [
        Column::FIXED,
        Column::flexible(16, 3),
        Column::flexible(12, 2),
        Column::flexible(16, 2),
        Column::FIXED,
        Column::flexible(12, 3).expendable(1),
    ];
    let cells: Vec<_> = rows.iter().map(cells).collect();
    let mut text = String::new();
    for (line, row) in layout(columns, &cells, width()).iter().zip(rows) {
        text += &format!("{line}\n");
        if row.overlap.level > Level::File && !row.muted {
            for detail in details(row) {
                text += &format!("    {}\n", clean(&detail));
            }
        }
    }
    text
}

fn details(row: &OverlapRow) -> Vec<String> {
    let plain: Quote = str::to_owned;
    let mut details = Vec::new();
    details.extend(clash(row, plain));
    details.push(facts(row, plain, Ages::InSeconds));
    details.extend(steps(&row.overlap));
    details
}

fn coverage(compared: &Coverage) -> String {
    let &Coverage {
        branches,
        sessions,
        parked,
        branches_secs_ago,
        machines_secs_ago,
        ..
    } = compared;
    let trunk = compared
        .trunk
        .as_ref()
        .map(|trunk| format!("{trunk}, "))
        .unwrap_or_default();
    let branches = format!(
        "{branches} unmerged {}",
        if branches == 1 { "branch" } else { "branches" }
    );
    let of_branches = match branches_secs_ago {
        Some(secs) => format!("Branches were fetched {} ago", age(secs)),
        None => "Branches are as of your own last `git fetch`".into(),
    };
    let of_machines = match machines_secs_ago {
        Some(0) => "are live".into(),
        Some(secs) => format!("were read {} ago", age(secs)),
        None => "have not been read".to_owned(),
    };
    let older = match compared.older_branches {
        0 => String::new(),
        1 => " 1 branch is left out for its age.".into(),
        number => format!(" {number} branches are left out for their age."),
    };
    format!(
        "Compared with {trunk}{branches}, {} with a session, and {parked} parked.{older} {of_branches}, and other machines {of_machines}.\n",
        count(sessions, "checkout")
    )
}
