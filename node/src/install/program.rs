//! Finds a path to this program that outlasts an upgrade, for hooks and services to start.
//!
//! Package managers unpack each version into a folder of its own, and `npx` and `uvx` run it from a cache.
//! We take a lasting link to the program where there is one. Otherwise we keep a *copy*, which each newer
//! build replaces when it starts the daemon.

use std::env::consts::EXE_EXTENSION;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::Result;
use presence_system::System;
use presence_system::error::Error;

use super::launcher::on_path;
use crate::agents::setup;
use crate::api::socket::Build;

/// The folder of the copy, as `sh` spells it. It is the same on every system, so that a plugin can name it.
pub const COPY_FOLDER: &str = "${PRESENCE_HOME:-$HOME/.local/share/presence}/bin";
/// A program below a folder with one of these names belongs to one version, or to a cache. They are those of
/// Homebrew, uv, fnm, mise and asdf, npm and its kin, pipx, and nvm and pyenv.
const PASSING_FOLDERS: [&str; 7] = [
    "Cellar",
    "archive-v0",
    "fnm_multishells",
    "installs",
    "node_modules",
    "pipx",
    "versions",
];

pub fn lasting_path() -> Result<String> {
    let program = match lasting_link(&running()?) {
        Some(link) => link,
        None => copy_path()?,
    };
    let text = program
        .to_str()
        .filter(|text| !text.contains(char::is_control));
    text.map(str::to_owned).ok_or_else(|| {
        let cause = format!("settings files cannot hold the path {program:?}");
        Error::system(cause)
            .hint("Move `presence` to a folder with a plain name.")
            .into()
    })
}

/// Makes the copy if [`lasting_path`] needs it, and replaces one that is older than this program.
pub fn update_copy() -> Result<()> {
    let running = running()?;
    let Ok(copy) = copy_path() else {
        return Ok(());
    };
    let build_file = copy.with_file_name("build.json");
    let is_due = if copy.exists() {
        let noted = fs::read(&build_file).unwrap_or_default();
        serde_json::from_slice::<Build>(&noted).is_ok_and(|build| build < Build::current())
    } else {
        lasting_link(&running).is_none()
    };
    if !is_due {
        return Ok(());
    }
    let build = serde_json::to_vec(&Build::current())?;
    let written = replace(&copy, &running).and_then(|()| fs::write(build_file, build));
    Ok(written.map_err(|error| {
        Error::system(format!("cannot copy this program to {}", copy.display()))
            .because(error)
            .hint("Make that folder writable, and run this again.")
    })?)
}

fn running() -> Result<PathBuf> {
    Ok(env::current_exe().map_err(|error| {
        Error::system("cannot find the running `presence` binary").because(error)
    })?)
}

fn copy_path() -> Result<PathBuf> {
    let folder = match setup::variable("PRESENCE_HOME") {
        Some(home) => home,
        None => setup::home()?.join(".local/share/presence"),
    };
    let program = folder.join("bin").join("presence");
    Ok(program.with_extension(EXE_EXTENSION))
}

/// A wrapper on `PATH` is passed over, since it is another file than the one that runs.
fn lasting_link(running: &Path) -> Option<PathBuf> {
    let real = running.canonicalize().ok()?;
    on_path("presence")
        .chain(homebrew_link(&real))
        .chain([running.to_owned()])
        .find(|path| !is_passing(path) && path.canonicalize().is_ok_and(|found| found == real))
}

/// Homebrew links `opt/NAME` to `Cellar/NAME/VERSION`.
fn homebrew_link(real: &Path) -> Option<PathBuf> {
    let formula = real.ancestors().nth(3)?;
    let cellar = formula.parent().filter(|it| it.ends_with("Cellar"))?;
    let link = cellar.with_file_name("opt").join(formula.file_name()?);
    Some(link.join("bin/presence"))
}

fn is_passing(program: &Path) -> bool {
    let is_in_virtual_environment = program
        .ancestors()
        .nth(2)
        .is_some_and(|top| top.join("pyvenv.cfg").exists());
    let is_passing_folder = |part| PASSING_FOLDERS.iter().any(|name| part == *name);
    is_in_virtual_environment || program.iter().any(is_passing_folder)
}

/// The new file takes the old one's place in one step, so that no hook starts half of it.
fn replace(copy: &Path, program: &Path) -> io::Result<()> {
    let folder = copy.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut original = File::open(program)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut original, new.as_file_mut())?;
    let metadata = original.metadata()?;
    // With the same date it is the same build, and replaces no daemon.
    new.as_file().set_modified(metadata.modified()?)?;
    new.as_file().set_permissions(metadata.permissions())?;
    if System::NATIVE == System::Windows {
        // A program that runs can be renamed there, but not replaced.
        _ = fs::rename(copy, copy.with_extension("old"));
    }
    Ok(new.into_temp_path().persist(copy)?)
}
