//! `try` tests the merge, also where the environment leads back into the checkout.
//!
//! Each file says "ours" in the checkout, and "merged" once the branch `topic` is merged.

use std::os::unix::fs::symlink;

use super::*;
use crate::room::support::script;

/// Has `setup` run in the clone. `$ROOT` in `variables` stands for the clone.
fn machine_with(setup: &str, variables: &[(&str, &str)]) -> Machine {
    let world = World::default();
    let author = world.machine("author");
    author.write(".gitignore", ".venv\nnode_modules/\nbuild\n");
    author.write("src/shop/__init__.py", "");
    author.write("src/shop/removed.py", "");
    fs::create_dir(author.repo.join("tools")).unwrap();
    for (word, branch) in [("ours", "main"), ("merged", "topic")] {
        author.write("src/shop/lib.py", format!("print('{word}')\n"));
        script(
            author.repo.join("tools/which-tree"),
            &format!("echo {word}"),
        );
        commit(&author, word);
        author.git(&["push", "-q", "origin", &format!("HEAD:refs/heads/{branch}")]);
        _ = fs::remove_file(author.repo.join("src/shop/removed.py"));
    }
    let mut desk = world.machine("desk");
    shell(&desk, setup).ok();
    let path = shell(&desk, "printf %s \"$PATH\"").ok();
    for (name, value) in variables {
        let value = value
            .replace("$ROOT", desk.repo.to_str().unwrap())
            .replace("$PATH", &path);
        desk.set(name, value);
    }
    desk
}

fn tried(desk: &Machine, line: &str) -> Ran {
    desk.run(&["try", "origin/topic", "--", "sh", "-c", line])
}

#[track_caller]
fn assert_redirected(desk: &Machine, line: &str) {
    assert_eq!(shell(desk, line).ok(), "ours\n", "{line}");
    assert_eq!(tried(desk, line).ok(), "merged\n", "{line}");
}

#[test]
fn variables_and_links_lead_into_the_merge() {
    let setup = r#"mkdir -p ../bin node_modules/@shop &&
        ln -s "$PWD/tools/which-tree" ../bin/linked-program &&
        ln -s ../../tools node_modules/@shop/tools &&
        ln -s "$PWD/tools" absolute-link"#;
    let variables = [
        ("PATH", "$ROOT/tools:$ROOT/../bin:$PATH"),
        ("NODE_PATH", "$ROOT/node_modules"),
        ("PROJECT", "$ROOT"),
        ("RUNNER", "sh -e $ROOT/tools/which-tree"),
    ];
    let desk = machine_with(setup, &variables);
    for line in [
        "which-tree",
        "linked-program",
        "${NODE_PATH%%:*}/@shop/tools/which-tree",
        "$PROJECT/tools/which-tree",
        "$RUNNER",
        "absolute-link/which-tree",
    ] {
        assert_redirected(&desk, line);
    }
}

#[test]
fn what_cannot_be_redirected_is_refused_or_missing() {
    let mut desk = machine_with(
        "mkdir build && cp tools/which-tree build/built",
        &[("PATH", "$ROOT/build:$PATH")],
    );
    let root = desk.repo.display().to_string();
    let stale = tried(&desk, "built");
    assert!(
        stale.code == Some(127) && stale.stderr.contains("which the merge lacks"),
        "{stale:#?}"
    );
    assert_eq!(
        tried(
            &desk,
            "mkdir build && cp tools/which-tree build/built && built"
        )
        .ok(),
        "merged\n"
    );
    tried(&desk, &format!("cd {root} && tools/which-tree"))
        .fails_with(&["names a path in a checkout"]);
    desk.run(&["try", "origin/topic", "--", &format!("{root}/build/built")])
        .fails_with(&["was built in"]);

    let packages = desk.world.path("packages");
    fs::create_dir(&packages).unwrap();
    symlink(desk.repo.join("tools"), packages.join("tools")).unwrap();
    symlink(&packages, desk.repo.join("node_modules")).unwrap();
    tried(&desk, "true").fails_with(&["node_modules/tools is a link into a checkout", "ignore"]);

    desk.set("TMPDIR", format!("{root}/build"));
    tried(&desk, "true").fails_with(&["Set TMPDIR"]);
}

#[test]
fn an_editable_python_install_leads_into_the_merge() {
    let desk = machine_with(
        "python3 -m venv --without-pip .venv",
        &[("PATH", "$ROOT/.venv/bin:$PATH")],
    );
    let site = shell(
        &desk,
        "python -c 'import site; print(site.getsitepackages()[0])'",
    )
    .ok();
    let install =
        |file: &str, text: &str| fs::write(format!("{}/{file}", site.trim()), text).unwrap();
    let source = desk.repo.join("src");
    let finder = format!(
        "import sys, importlib.machinery as machinery
class Finder:
    def find_spec(name, path, target=None):
        return machinery.PathFinder.find_spec(name, [{source:?}]) if name == 'shop' else None
sys.meta_path.append(Finder)"
    );
    install("shop_finder.py", &finder);
    // These are the two ways in which pip makes an install editable.
    for pth in [source.to_str().unwrap(), "import shop_finder"] {
        install("shop.pth", pth);
        assert_redirected(&desk, "python -c 'import shop.lib'");
        assert_eq!(
            tried(&desk, "python -c 'import shop.removed'").code,
            Some(1)
        );
        let unsure = tried(&desk, "PYTHONPATH=tools python -c 'import shop.lib'");
        assert!(
            unsure.code == Some(3) && unsure.stderr.contains("not from the merge"),
            "{unsure:#?}"
        );
    }
}
