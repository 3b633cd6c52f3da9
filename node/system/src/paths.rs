//! Gives each file or folder a single name, so that paths can be compared.

use std::path::{Path, PathBuf};

/// Resolves links and `..`. On macOS and Windows, the part of the path that exists also gets the disk's
/// letter case, which is how their watchers report it.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    let unlinked = gix::path::realpath(path).ok()?;
    if super::System::NATIVE == super::System::Linux {
        return Some(unlinked);
    }
    Some(respelled(&unlinked, |part| {
        part.canonicalize().ok().and_then(without_verbatim_prefix)
    }))
}

/// Replaces the longest start of `path` that exists with its spelling on disk, which `spell` gives.
fn respelled(path: &Path, spell: impl Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    for start in path.ancestors() {
        if let Some(spelled) = spell(start)
            && let Ok(rest) = path.strip_prefix(start)
        {
            return spelled.iter().chain(rest).collect();
        }
    }
    path.into()
}

/// Windows answers with `\\?\C:\work` or `\\?\UNC\server\share`, in which git cannot run.
fn without_verbatim_prefix(path: PathBuf) -> Option<PathBuf> {
    let Some(rest) = path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) else {
        return Some(path);
    };
    match rest.strip_prefix(r"UNC\") {
        Some(share) => Some(format!(r"\\{share}").into()),
        None if rest.get(1..2) == Some(":") => Some(rest.into()),
        None => None,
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
