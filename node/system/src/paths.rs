//! The one name of a file or folder.

use std::path::{Path, PathBuf};

/// Without links and `..`. As far as it exists, macOS and Windows also give it the disk's letter case,
/// which is how their watchers report it.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    let unlinked = gix::path::realpath(path).ok()?;
    if super::System::NATIVE == super::System::Linux {
        return Some(unlinked);
    }
    Some(respelled(&unlinked, |part| {
        part.canonicalize().ok().and_then(without_verbatim_prefix)
    }))
}

/// `spell` answers for a path that exists.
fn respelled(path: &Path, spell: impl Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    let whole = |start| {
        Some(
            spell(start)?
                .iter()
                .chain(path.strip_prefix(start).ok()?)
                .collect(),
        )
    };
    path.ancestors()
        .find_map(whole)
        .unwrap_or_else(|| path.into())
}

/// Windows answers with `\\?\C:\work` or `\\?\UNC\server\share`, in which git cannot run.
fn without_verbatim_prefix(path: PathBuf) -> Option<PathBuf> {
    let Some(rest) = path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) else {
        return Some(path);
    };
    match rest.strip_prefix(r"UNC\") {
        Some(share) => Some(format!(r"\\{share}").into()),
        None => (rest.get(1..2) == Some(":")).then(|| rest.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_part_that_exists_takes_the_disks_letter_case() {
        let disk = ["/", "/Users", "/Users/Ada"].map(Path::new);
        let spell = |path: &Path| {
            disk.iter()
                .find(|it| it.as_os_str().eq_ignore_ascii_case(path))
                .map(Into::into)
        };
        for (typed, real) in [
            ("/users/ADA", "/Users/Ada"),
            ("/users/ada/New/a.rs", "/Users/Ada/New/a.rs"),
        ] {
            assert_eq!(respelled(typed.as_ref(), spell), Path::new(real));
        }
    }

    #[test]
    fn a_windows_path_takes_the_form_that_git_accepts() {
        for (answer, plain) in [
            (r"\\?\C:\work", Some(r"C:\work")),
            (r"\\?\UNC\server\share", Some(r"\\server\share")),
            (r"\\?\Volume{1}\work", None),
            ("/Users/ada", Some("/Users/ada")),
        ] {
            assert_eq!(
                without_verbatim_prefix(answer.into()),
                plain.map(PathBuf::from)
            );
        }
    }
}
