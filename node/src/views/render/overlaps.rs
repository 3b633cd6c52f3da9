//! Renders the answer of `overlap`.

use super::table::{Column, cell, layout, path, plain};
use super::{FAINT, PLAIN, STRONG, age, count, toned, width};
use crate::api::{Coverage, Duplicate, OverlapGroup, OverlapRow, Overlaps, Verdict};
use crate::views::scene::duplicate::likeness;
use crate::views::scene::{Ages, OtherSide, clean};

/// The most pressing sides are shown in full. Each further one gets a line, so that the first stay
/// in view.
const MAX_IN_FULL: usize = 6;

/// `with` is the side or source that was asked about, if the question was only about one.
pub fn overlaps(found: &Overlaps, with: Option<&str>) -> String {
    let all_clear = match with {
        Some(with) => format!("No overlaps with {}.", clean(with)),
        None => "No overlaps.".into(),
    };
    report(found, &all_clear)
}

/// Renders the overlaps of every checkout on this machine.
pub fn all_overlaps(found: &Overlaps) -> String {
    report(found, "No overlaps in any checkout on this machine.")
}

fn report(found: &Overlaps, all_clear: &str) -> String {
    let gaps = not_compared(found.compared.completeness.gaps());
    let duplicates = duplicates(&found.duplicates);
    if !found.overlaps.is_empty() {
        return sides(&found.overlaps, width()) + &duplicates + &gaps;
    }
    let coverage = coverage(&found.compared);
    if found.verdict() == Verdict::Clear {
        format!("{all_clear}\n{duplicates}{coverage}")
    } else {
        format!(
            "Could not tell: no overlap was found, but some work is unknown.\n{duplicates}{coverage}{gaps}"
        )
    }
}

fn duplicates(found: &[Duplicate]) -> String {
    let line = |duplicate: &Duplicate| {
        let likeness = likeness(duplicate, str::to_owned);
        clean(&format!("Duplicate work: {} {likeness}.", duplicate.with)) + "\n"
    };
    found.iter().map(line).collect()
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

fn sides(rows: &[OverlapRow], width: usize) -> String {
    let groups = OverlapGroup::all(rows.to_vec());
    let sides = groups
        .iter()
        .map(|group| OtherSide::of(group, Ages::InSeconds));
    let sides: Vec<_> = sides.collect();
    let (first, further) = sides.split_at(sides.len().min(MAX_IN_FULL));
    let mut paragraphs: Vec<_> = first.iter().map(|side| in_full(side, width)).collect();
    if let Some(next) = further.first() {
        let place = if next.ours.is_empty() {
            ""
        } else {
            ", in its checkout,"
        };
        paragraphs.push(format!(
            "{STRONG}{} more{STRONG:#} {FAINT}(`presence overlap --with NAME`{place} shows one in full){FAINT:#}\n{}",
            further.len(),
            in_brief(further, width)
        ));
    }
    paragraphs.join("\n")
}

fn in_full(side: &OtherSide, width: usize) -> String {
    let heading = [
        cell(&side.with.text, STRONG),
        plain(&side.about),
        cell(&side.standing, FAINT),
    ];
    let columns = [
        Column::flexible(24, 2),
        Column::flexible(12, 3).expendable(1),
        Column::FIXED,
    ];
    let mut text = layout(columns, &[heading], width).concat() + "\n";
    if !side.ours.is_empty() {
        text += &format!("  overlaps {}\n", side.ours);
    }
    let files = side.files.iter().map(|file| {
        [
            toned(&file.level),
            path(&file.path, PLAIN),
            cell(&file.place, FAINT),
        ]
    });
    let files: Vec<_> = files.collect();
    let columns = [
        Column::FIXED,
        Column::flexible(16, 3),
        Column::flexible(12, 2),
    ];
    let lines = layout(columns, &files, width.saturating_sub(2));
    for (line, file) in lines.iter().zip(&side.files) {
        text += &format!("  {line}\n");
        for sentence in &file.breaks {
            text += &format!("    {sentence}\n");
        }
    }
    for step in &side.steps {
        text += &format!("  {step}\n");
    }
    text
}

/// Renders one indented line for each side.
pub(super) fn in_brief<'a>(sides: impl IntoIterator<Item = &'a OtherSide>, width: usize) -> String {
    let cells = |side: &OtherSide| {
        let ours = if side.ours.is_empty() {
            String::new()
        } else {
            format!("with {}", side.ours_in_brief)
        };
        [
            toned(&side.with),
            path(&side.files_in_brief, PLAIN),
            plain(ours),
            cell(&side.about, FAINT),
            cell(&side.standing, FAINT),
        ]
    };
    let columns = [
        Column::flexible(18, 3),
        Column::flexible(16, 3),
        Column::flexible(20, 2).expendable(1),
        Column::flexible(12, 1).expendable(3),
        Column::FIXED.expendable(2),
    ];
    let rows: Vec<_> = sides.into_iter().map(cells).collect();
    let lines = layout(columns, &rows, width.saturating_sub(2));
    lines.iter().map(|line| format!("  {line}\n")).collect()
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
