//! Renders the answer of `branches`.

use std::fmt::Write;

use presence_system::first_of;
use presence_system::shell_word;

use super::table::{Column, cell, layout, plain};
use super::{BRANCH, ERROR, FAINT, STRONG, WARNING, age, count};
use crate::api::{BranchStanding, Branches, ListedBranch};
use crate::views::scene::{Landing, clean};

/// The most names or paths in one line of details.
const MAX_NAMED: usize = 4;

pub fn branches(found: &Branches, width: usize) -> String {
    let columns = [
        Column::flexible(24, 3).at_most(60),
        Column::flexible(8, 1).at_most(20).expendable(2),
        Column::FIXED,
        Column::flexible(16, 3).expendable(1),
    ];
    let cells = |branch: &ListedBranch| {
        [
            cell(clean(&branch.with), BRANCH),
            plain(branch.user.as_deref().unwrap_or_default()),
            cell(age(branch.age_secs), FAINT),
            plain(branch.task.as_deref().unwrap_or_default()),
        ]
    };
    let cells: Vec<_> = found.branches.iter().map(cells).collect();
    let lines = layout(columns, &cells, width.saturating_sub(2));
    let mut text = String::new();
    let mut last_heading = String::new();
    for (line, branch) in lines.iter().zip(&found.branches) {
        let heading = heading(branch, found);
        if heading != last_heading {
            _ = writeln!(text, "{heading}");
            last_heading = heading;
        }
        _ = writeln!(text, "  {line}");
        for detail in details(branch, found) {
            _ = writeln!(text, "      {}", clean(&detail));
        }
    }
    text + &footer(found)
}

fn heading(branch: &ListedBranch, found: &Branches) -> String {
    let (title, meaning) = Landing::heading(branch, found);
    let style = match branch.standing {
        BranchStanding::Clean => STRONG,
        BranchStanding::Conflicts | BranchStanding::Breaks => ERROR,
        BranchStanding::Unknown => WARNING,
        BranchStanding::Landed => FAINT,
    };
    format!("{style}{title}{style:#}: {meaning}")
}

fn details(branch: &ListedBranch, found: &Branches) -> Vec<String> {
    let mut details = Vec::new();
    if let Some(target) = &branch.target
        && Some(target.as_str()) != found.compared.trunk.as_deref()
    {
        details.push(format!("goes into {target}"));
    }
    if branch.unpushed && branch.checkouts.contains(&branch.with) {
        details.push("not pushed".into());
    } else if branch.unpushed {
        details.push(format!(
            "with unpushed work of {}",
            first_of(&branch.checkouts, MAX_NAMED)
        ));
    }
    if let Some(parent) = &branch.stacked_on {
        details.push(format!("stacked on {parent}"));
    }
    if !branch.conflicts_with.is_empty() {
        details.push(format!(
            "conflicts with {}",
            first_of(&branch.conflicts_with, MAX_NAMED)
        ));
    }
    if !branch.breaks_with.is_empty() {
        details.push(format!(
            "breaks with {}",
            first_of(&branch.breaks_with, MAX_NAMED)
        ));
    }
    if !branch.paths.is_empty() {
        details.push(format!("in {}", first_of(&branch.paths, MAX_NAMED)));
    }
    details
}

fn footer(found: &Branches) -> String {
    let gaps = found.compared.completeness.gaps();
    let mut text = String::new();
    if found.branches.is_empty() && gaps.is_empty() {
        text += "No unmerged work.\n";
    } else if found.branches.is_empty() {
        text += "Could not tell: no unmerged work was found, but some is unknown.\n";
    }
    if found.compared.older_branches > 0 {
        let older = count(found.compared.older_branches, "tip");
        _ = writeln!(
            text,
            "Left out: {older} over 14 days old. `presence branches --all` has them too."
        );
    }
    for gap in gaps {
        _ = writeln!(text, "Not compared: {}", clean(gap));
    }
    text
}

/// The line that tells a person how to test the first wave. It names only pushed work, since a
/// peer's checkout may not be readable from here.
pub fn trial_of_first_wave(found: &Branches) -> Option<String> {
    /// A longer command would be no use to a reader.
    const MAX_SIDES: usize = 20;
    let trunk = found.compared.trunk.as_deref()?;
    let mut sides = vec![shell_word(trunk)];
    for branch in &found.branches {
        let is_pushed = !branch.checkouts.contains(&branch.with);
        if branch.wave == Some(1) && is_pushed && branch.target.as_deref() == Some(trunk) {
            sides.push(shell_word(&branch.with));
        }
    }
    if !(3..=MAX_SIDES).contains(&sides.len()) {
        return None;
    }
    let sides = clean(&sides.join(" "));
    Some(format!(
        "To test wave 1 together: `presence try {sides} -- CMD`\n"
    ))
}
