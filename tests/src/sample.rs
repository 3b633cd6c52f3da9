//! The repositories that a world starts with. Git makes them once in a run, and each world gets a copy.

use std::fs;
use std::path::{Path, PathBuf};

/// A folder's contents, kept in memory so that nothing is left behind when the tests end.
#[derive(Default)]
pub(crate) struct Sample {
    folders: Vec<PathBuf>,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Sample {
    pub(crate) fn read(root: &Path) -> Self {
        let mut sample = Self::default();
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            for entry in fs::read_dir(root.join(&folder)).unwrap() {
                let entry = entry.unwrap();
                let path = folder.join(entry.file_name());
                if entry.file_type().unwrap().is_dir() {
                    sample.folders.push(path.clone());
                    pending.push(path);
                } else {
                    sample.files.push((path, fs::read(entry.path()).unwrap()));
                }
            }
        }
        sample
    }

    pub(crate) fn write(&self, root: &Path) {
        for folder in &self.folders {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        for (path, content) in &self.files {
            fs::write(root.join(path), content).unwrap();
        }
    }
}
