use std::fs;

use super::*;

/// In a folder that has `a.rs`, `docs` and `src`.
fn found(line: &str) -> String {
    let root = tempfile::tempdir().unwrap();
    ["docs", "src"].iter().for_each(|folder| fs::create_dir(root.path().join(folder)).unwrap());
    fs::write(root.path().join("a.rs"), "").unwrap();
    let summary = |Discard { verb, paths, .. }: Discard| {
        let verb = match verb {
            Verb::Restore => "restore",
            Verb::Reset => "reset",
            Verb::Clean { enters_untracked_folders } => {
                ["clean", "clean -d"][usize::from(enters_untracked_folders)]
            }
            Verb::Stash { takes_untracked } => ["stash", "stash -u"][usize::from(takes_untracked)],
        };
        let path = |path: &PathBuf| format!(" /{}", path.strip_prefix(&root).unwrap().display());
        format!("{verb}{}", String::from_iter(paths.iter().map(path))).replace('\\', "/")
    };
    Vec::from_iter(discards(line, root.path()).into_iter().map(summary)).join("; ")
}

#[test]
fn plainly_destructive_commands_are_found() {
    for (line, expected) in [
        ("git reset --hard", "reset"),
        ("git fetch origin && git reset -q --hard origin/main~1 2>&1 | tail -1", "reset"),
        ("git checkout .", "restore /"),
        ("git checkout a.rs docs", "restore /a.rs /docs"),
        ("git checkout -- 'my file' \"b c\"d", "restore /my file /b cd"),
        ("git checkout HEAD -- src", "reset /src"),
        ("git checkout main a.rs", "reset /a.rs"),
        ("git checkout -f main", "reset"),
        ("git switch --discard-changes main", "reset"),
        ("cd src && git restore . ../a.rs >/dev/null", "restore /src /a.rs"),
        ("git -C src restore -SW x.rs", "reset /src/x.rs"),
        ("git restore --source=HEAD~2 a.rs", "reset /a.rs"),
        ("cd src; git clean -f", "clean /src"),
        ("git checkout -- .\ngit clean -fdx # all of it", "restore /; clean -d /"),
        ("git stash && cargo test $FLAGS && git stash pop", "stash"),
        ("git stash || true", "stash"),
        ("git stash push -u -m 'for now' -- docs", "stash -u /docs"),
        ("git stash save some words", "stash"),
    ] {
        assert_eq!(found(line), expected, "{line}");
    }
}

#[test]
fn harmless_and_doubtful_commands_pass() {
    for line in [
        "git reset HEAD~1",
        "git reset --soft HEAD~1",
        "git reset --hard --help",
        "git checkout docs",
        "git checkout -b topic main",
        "git checkout -",
        "git checkout -p .",
        "git checkout -f docs",
        "git switch main",
        "git restore --staged .",
        "git restore '*.md'",
        "git restore src/*.rs",
        "git restore . ':!a.rs'",
        "git restore $(cat mine)",
        "git clean -nfd",
        "git clean -fX",
        "git clean -fd -e notes.md",
        "git stash list",
        "git stash pop",
        "git stash >/dev/null list",
        "git stash --staged",
        "echo git reset --hard",
        "git commit -m 'git reset --hard'",
        "cat <<EOF\ngit reset --hard\nEOF",
        "# git stash",
        "git commit -am Work && git reset --hard HEAD~1",
        "git add . && git checkout .",
        "presence release --force . && git stash",
        "test -f a.rs || git reset --hard",
        "if false; then git reset --hard; fi",
        "cd \"$OTHER\" && git reset --hard",
        "cd missing && git reset --hard",
        "cd src | git clean -f",
        "(cd ..; git reset --hard)",
        "GIT_DIR=../other/.git git reset --hard",
        "export GIT_WORK_TREE=/tmp; git reset --hard",
        "git --work-tree=/tmp reset --hard",
        "ssh host git reset --hard",
        "git reset --hard 'unclosed",
    ] {
        assert_eq!(found(line), "", "{line}");
    }
}
