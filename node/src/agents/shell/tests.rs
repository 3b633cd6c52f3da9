use std::fs;

use presence_system::real_path;

use super::step::{Action, Effect, Selection};
use super::*;

const FILES: [&str; 5] = [
    "a.rs",
    "b.txt",
    "docs/my notes.md",
    "src/c.rs",
    "src/deep/d.rs",
];

/// A checkout on the branch `main`, with [`FILES`].
struct Sample {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Sample {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = real_path(folder.path()).unwrap();
        for file in FILES.iter().chain(&[".git/HEAD"]) {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), "ref: refs/heads/main\n").unwrap();
        }
        Self {
            root,
            _folder: folder,
        }
    }

    fn read(&self, text: &str) -> CommandLine {
        CommandLine::read(text, &self.root, Shell::Posix)
    }

    /// The first letter of each of [`FILES`] that is selected, with `n` for the notes.
    fn letters(&self, files: &Selection) -> String {
        let letters = FILES.iter().zip("abncd".chars());
        letters
            .filter(|(file, _)| files.covers(&self.root.join(file)))
            .map(|(_, letter)| letter)
            .collect()
    }

    /// Leaves out the steps that select none of the files.
    fn summary(&self, line: &CommandLine) -> String {
        let mut steps = Vec::new();
        for step in &line.steps {
            let (name, files) = match &step.effect {
                Effect::Write(files) => ("write".into(), files),
                Effect::Remove(files) | Effect::RemoveCheckouts(files) => ("remove".into(), files),
                Effect::Release(files) => ("release".into(), files),
                Effect::Git { action, .. } => match action {
                    Action::Stage { files, .. } => ("stage".into(), files),
                    Action::Unstage(files) => ("unstage".into(), files),
                    Action::Discard { verb, files } => (
                        format!("{verb:?}")
                            .split(' ')
                            .next()
                            .unwrap()
                            .to_lowercase(),
                        files,
                    ),
                    Action::Commit(commit) => {
                        let index = if commit.takes_index { " index" } else { "" };
                        steps.push(
                            format!("commit{index} {}", self.letters(&commit.files))
                                .trim()
                                .into(),
                        );
                        continue;
                    }
                    Action::Switch(_) | Action::SwitchOrRestore { .. } => {
                        steps.push("switch".into());
                        continue;
                    }
                    Action::TakeStash { taking, .. } => {
                        steps.push(format!("{taking:?}"));
                        continue;
                    }
                    Action::PushStash(_) => continue,
                },
            };
            if !self.letters(files).is_empty() {
                steps.push(format!("{name} {}", self.letters(files)));
            }
        }
        steps.join("; ")
    }

    fn relative(&self, paths: &[PathBuf]) -> String {
        let paths = paths
            .iter()
            .map(|path| format!("/{}", path.strip_prefix(&self.root).unwrap().display()));
        Vec::from_iter(paths).join(" ").replace('\\', "/")
    }
}

#[track_caller]
fn check(shell: Shell, cases: &[(&str, &str)]) {
    let sample = Sample::new();
    let mut wrong = Vec::new();
    for (text, expected) in cases {
        let found = sample.summary(&CommandLine::read(text, &sample.root, shell));
        if found != *expected {
            wrong.push(format!("{text:?} gives {found:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_command_of_a_line_is_read() {
    for line in [
        "rm a.rs",
        "true || rm a.rs &",
        "(cd src; rm ../a.rs)",
        "(cd src); rm a.rs",
        "cd src | true; rm a.rs",
        "cd src && cd - && rm a.rs",
        "pushd src; popd; rm a.rs",
        "cd missing; rm a.rs",
        "{ ls; rm a.rs; } 2>&1 | tail -1",
        "if [[ -f a.rs && 2 > 1 ]]; then\n  rm a.rs\nelse\n  :\nfi",
        "while ! true; do rm a.rs; done",
        "for ((i = 0; i < 2; i++)); do rm a.rs; done",
        "for name in a; do rm \"$name.rs\"; done",
        "case $1 in x|y) ls ;; *) rm a.rs ;; esac",
        "drop() { rm \"$1\"; }; drop a.rs",
        "function drop { rm \"$@\"; }\ndrop a.rs",
        "echo \"$(rm a.rs)\"",
        "echo `rm a.rs`",
        "diff <(rm a.rs) b.txt",
        "cat <<EOF\n$(rm a.rs)\nEOF",
        "cat <<-'EOF' && rm a.rs\n\tit's text\n\tEOF",
        "bash -lc 'rm \"$1\"' _ a.rs",
        "sh <<'EOF'\nrm a.rs\nEOF",
        "eval 'rm a.rs'",
        "sudo -u root env X=1 timeout -s KILL 5 nice /bin/rm a.rs",
        "time command \\rm -f -- a.rs # gone",
        "echo a.rs | xargs rm",
        "echo a | xargs -I % rm %.rs",
        "F=a; export G=${F}.rs; rm $G",
        "files=(a.rs x.rs); rm \"${files[@]}\"",
        "rm \"$PWD\"/a.rs",
        "cd src && rm \"$(git rev-parse --show-toplevel)/a.rs\"",
        "rm *.rs",
        "rm {a,x}.{rs,py}",
        "ls\r\nrm \\\r\n  'a'\".rs\"\r\n",
    ] {
        check(Shell::Posix, &[(line, "remove a")]);
    }
}

#[test]
fn programs_write_move_and_remove_files() {
    check(
        Shell::Posix,
        &[
            ("cat > a.rs <<'EOF'\nrm b.txt\nEOF", "write a"),
            ("cat <<EOF >>docs/my\\ notes.md\nx\nEOF", "write n"),
            ("> a.rs", "write a"),
            ("make &>b.txt", "write b"),
            ("cd src && make 2>c.rs", "write c"),
            ("echo x | tee -a a.rs b.txt", "write a; write b"),
            ("sed -i.bak -E 's/b.txt/x/' a.rs", "write a"),
            ("sed -i '' -e s/x/y/ src/*/*.rs", "write d"),
            ("perl -0pi -e 's/x/y/' a.rs", "write a"),
            ("gawk -i inplace '{ print }' a.rs", "write a"),
            ("truncate -s 0 a.rs", "write a"),
            ("dd if=b.txt of=a.rs", "write a"),
            ("sort -o b.txt a.rs", "write b"),
            ("curl -sSLo a.rs localhost", "write a"),
            ("npx prettier --write a.rs", "write a"),
            ("cp b.txt a.rs", "write a"),
            ("cp /elsewhere/c.rs src", "write c"),
            ("cp -t src/deep d.rs", "write d"),
            ("ln -sfn b.txt a.rs", "write a"),
            ("mv b.txt a.rs", "remove b; write a"),
            ("git mv src lib", "remove cd"),
            ("rm -rf src/", "remove cd"),
            (
                "find . -name '*.rs' -not -path './src/deep/*' -delete",
                "remove ac",
            ),
            ("find . -type d -name deep -exec rm -r {} +", "remove d"),
            (
                r"find src docs \( -name 'c.*' -o -name '*.md' \) -exec sed -i s/x/y/ {} \;",
                "write nc",
            ),
            (
                "find . -maxdepth 1 -type f -print0 | xargs -0 rm",
                "remove ab",
            ),
            (
                "find src -name '*.rs' | while read -r f; do : > \"$f\"; done",
                "write cd",
            ),
            (
                "patch -p1 <<EOF\n--- a/src/c.rs\n+++ b/src/c.rs\n@@ $x\nEOF",
                "write c",
            ),
            (
                "cat >/x.diff <<'E'\n--- a/a.rs\n+++ /dev/null\nE\ngit apply /x.diff",
                "write a",
            ),
            (
                "apply_patch <<'E'\n*** Begin Patch\n*** Update File: a.rs\nE",
                "write a",
            ),
            (
                "presence release --force src && rm a.rs",
                "release cd; remove a",
            ),
        ],
    );
}

#[test]
fn git_commands_stage_commit_discard_and_switch() {
    check(
        Shell::Posix,
        &[
            (
                "git fetch || true; git reset -q --hard $(git rev-parse HEAD)",
                "reset abncd",
            ),
            (
                "GIT_PAGER=cat git -c a=b --no-pager -C src restore -SW .",
                "reset cd",
            ),
            ("git checkout a.rs docs", "restore an"),
            ("git checkout HEAD -- src", "overlay cd"),
            ("git checkout -- '*.rs' ':!src/deep'", "restore ac"),
            ("git restore ':(glob)src/*.rs'", "restore c"),
            ("cd src && git restore :/", "restore abncd"),
            ("git restore $(cat mine)", "restore abncd"),
            (
                "git diff --name-only | xargs git checkout --",
                "restore abncd",
            ),
            ("cd \"$UNKNOWN\" && git reset --hard", "reset abncd"),
            ("git checkout -f -B main origin/main", "reset abncd"),
            ("git switch --discard-changes topic", "reset abncd; switch"),
            ("git checkout -b topic", "switch"),
            ("gh pr checkout 12", "switch"),
            ("cd src; git clean -f", "clean cd"),
            ("git clean -fd -e '*.md' -e deep/", "clean abc"),
            ("git rm -rf src", "remove cd"),
            ("git stash push -u -m 'for now' -- docs", "stash n"),
            ("git stash save src && git stash pop", "stash abncd; Pop(0)"),
            (
                "git stash drop stash@{2}; git stash apply 1; git stash clear",
                "Drop(2); Apply(1); Clear",
            ),
            (
                "git add -A && git commit -m 'git reset --hard'",
                "stage abncd; commit index",
            ),
            ("git add $(git diff --name-only)", "stage abncd"),
            ("git commit -qam\"$MESSAGE\"", "commit index abncd"),
            ("git commit -m x src", "commit cd"),
            (
                "git reset HEAD a.rs; git restore --staged src",
                "unstage a; unstage cd",
            ),
        ],
    );
}

#[test]
fn harmless_and_doubtful_commands_yield_nothing() {
    for line in [
        "git reset --soft HEAD~1",
        "git reset --hard --help",
        "git checkout main",
        "git checkout -p .",
        "git clean -nfd",
        "git clean -fX",
        "git stash >/dev/null list",
        "git stash apply 1a2b3c4d",
        "git rebase --abort",
        "git apply --check <<E\n--- a/a.rs\n+++ b/a.rs\nE",
        "echo git reset --hard '>' a.rs",
        "cat <<'EOF'\n$(rm a.rs)\nEOF",
        "# rm a.rs",
        "drop() { rm a.rs; }",
        "cd missing && git reset --hard",
        "cd missing || exit 1; git reset --hard",
        "git clone x y && cd y; git reset --hard",
        "cd $(mktemp -d) && git init && git reset --hard",
        "cd src && git init && git add -A && git commit -m x",
        "cd \"$UNKNOWN\" && rm a.rs && git commit -am x",
        "GIT_DIR=../other/.git git reset --hard",
        "ssh host rm a.rs",
        "rm a.rs 'unclosed",
        "rm \"$UNKNOWN\"/a.rs '*.rs' src",
        "sed s/x/y/ a.rs",
        "cp -n b.txt a.rs",
        "cp -r docs src",
        "prettier --check a.rs; prettier --write .",
        "find . -name '*.pyc' -delete",
        "find . -type d -empty -delete",
        "find . -mtime +7 -delete",
        "find . -name x -o -name y -delete",
        "grep -rl old . | xargs sed -i s/old/new/",
        "python3 -c \"open('a.rs', 'w')\"",
    ] {
        check(Shell::Posix, &[(line, "")]);
    }
}

#[test]
fn powershell_runs_git_and_the_common_cmdlets() {
    check(
        Shell::PowerShell,
        &[
            (
                "git add -A; git commit -m 'it''s done'",
                "stage abncd; commit index",
            ),
            (
                r"Set-Location .\src; & git.exe checkout -- .\deep",
                "restore d",
            ),
            (
                r"if (Test-Path a.rs) { Remove-Item -Recurse -Force .\src, a.rs }",
                "remove cd; remove a",
            ),
            (
                "@'\nrm b.txt\n'@ | Set-Content -Encoding utf8 a.rs",
                "write a",
            ),
            (
                r#"$Name = "src\c.rs"; Add-Content -Value b.txt -Path $name"#,
                "write c",
            ),
            ("Get-Date > b.txt 2>$null", "write b"),
            ("$out = git stash", "stash abncd"),
            ("Copy-Item b.txt -Destination a.rs", "write a"),
            ("move b.txt a.rs", "remove b; write a"),
            ("Remove-Item a.rs -WhatIf # git stash", ""),
            ("Set-Content (Join-Path x y) a.rs", ""),
        ],
    );
}

#[test]
fn a_line_only_reads_if_each_of_its_commands_is_known_to() {
    let sample = Sample::new();
    for (text, only_reads, read) in [
        (
            "ls -la && git status 2>&1 | grep x >/dev/null; sleep 1; presence list",
            true,
            "",
        ),
        ("cd src && sed -n 1,5p c.rs", true, "/src/c.rs"),
        ("head -n 3 a.rs | wc -l", true, "/a.rs"),
        ("for f in $(cat b.txt); do git log -- $f; done", true, ""),
        ("find . -name '*.rs' -exec grep x {} +", true, ""),
        ("cat a.rs > copy", false, ""),
        ("cat a.rs; make", false, "/a.rs"),
        ("echo $(make)", false, ""),
        ("echo x > \"$UNKNOWN\"", false, ""),
        ("awk '{ print > \"x\" }' a.rs", false, ""),
        ("find . -mtime +7 -delete", false, ""),
        ("git diff --output=x", false, ""),
        ("git pull", false, ""),
        ("presence restore a.rs", false, ""),
        ("ls 'unclosed", false, ""),
    ] {
        let line = sample.read(text);
        assert_eq!(
            (line.only_reads, sample.relative(line.read.as_slice())),
            (only_reads, read.into()),
            "{text}"
        );
    }
}

#[test]
fn a_line_gives_its_folders_targets_and_names_but_no_other_words() {
    let sample = Sample::new();
    let line = sample.read(
        "python3 -c \"edit('docs/my notes.md', 'new.py', 'no/such.py', 'hunter2')\"; cd src && rm c.rs && git stash",
    );
    assert_eq!(sample.relative(&line.folders), "/ /src");
    assert_eq!(sample.relative(&line.targets), "/ /src/c.rs");
    let names = sample.relative(&line.names);
    assert!(
        names.starts_with("/src/c.rs /docs/my notes.md ") && names.contains(" /new.py"),
        "{names}"
    );
    assert!(
        !format!("{line:?}").contains("hunter2") && !names.contains("such"),
        "{line:?}"
    );
}

#[test]
fn a_commit_keeps_its_message_for_the_suggested_command() {
    let sample = Sample::new();
    for (text, expected) in [
        ("git commit -anm 'Fix it'", "-n|-m|Fix it"),
        (
            "git commit -m \"$(cat <<'EOF'\nFix it (again)\n\nIt's done.\nEOF\n)\"",
            "-m|Fix it (again)\n\nIt's done.",
        ),
        ("git commit -F - <<EOF\nFix it\nEOF", "-m|Fix it"),
        (
            "git commit --amend --author 'A <a@b>'",
            "--amend|--author=A <a@b>|--no-edit",
        ),
        ("git commit -m \"$UNKNOWN\"", "-m|YOUR MESSAGE"),
    ] {
        let line = sample.read(text);
        let Effect::Git {
            action: Action::Commit(commit),
            ..
        } = &line.steps[0].effect
        else {
            panic!("{text}")
        };
        assert_eq!(commit.options.join("|"), expected);
    }
}

#[test]
fn a_large_file_in_a_here_document_is_still_a_write() {
    let text = format!(
        "cat > a.rs <<EOF\n{}EOF",
        "let x = \"$y\";\n".repeat(20_000)
    );
    check(Shell::Posix, &[(&text, "write a")]);
}

#[test]
fn a_line_that_would_never_end_is_cut_short() {
    let sample = Sample::new();
    let loops = "for x in 1 2 3 4 5 6 7 8 9; do ".repeat(12) + "ls" + &"; done".repeat(12);
    for text in [
        "f() { f; f; }; f".into(),
        "x='eval $x'; eval $x".into(),
        "x=abcd; ".to_owned() + &"x=$x$x; ".repeat(60),
        "rm ".to_owned() + &"{a,b}".repeat(60),
        "$(".repeat(50_000),
        "echo ".to_owned() + &"\"${x:-".repeat(50_000),
        "env ".repeat(50_000),
        "ls ".repeat(MAX_LINE_BYTES),
        loops,
    ] {
        assert!(!sample.read(&text).only_reads, "{text:.40}");
    }
}

#[test]
fn no_text_makes_the_reader_panic() {
    use rand::SeedableRng;
    use rand::seq::IndexedRandom;

    let pieces = "' \" ` \\ $ $( ${ ( ) (( )) { } , [[ ]] << <<< < > | & ; \n # ~ * é = - -- -é @' x a.rs if fi for in do \
        done case esac git stash checkout commit reset find xargs cp cd eval sh -c";
    let pieces: Vec<_> = pieces.split(' ').chain([" "; 20]).collect();
    let sample = Sample::new();
    let mut random = rand::rngs::StdRng::seed_from_u64(1);
    for length in (1..16).cycle().take(5000) {
        let text: String = (0..length)
            .map(|_| *pieces.choose(&mut random).unwrap())
            .collect();
        for shell in [Shell::Posix, Shell::PowerShell] {
            let line = CommandLine::read(&text, &sample.root, shell);
            assert!(line.steps.is_empty() || !line.only_reads, "{text}");
        }
    }
}
