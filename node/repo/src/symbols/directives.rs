//! Reads around the directives of conditional compilation.
//!
//! C# lets `#if` stand in the middle of a declaration, where its grammar cannot follow.

use gix::bstr::ByteSlice;

/// Blanks the directives and all their branches but the first. Every offset stays what it was.
pub fn first_branches(source: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(source.len());
    let mut depth = 0_usize;
    // The depth of the `#if` whose later branches are being left out.
    let mut skipped = None;
    for line in source.lines_with_terminator() {
        let directive = line.trim_ascii_start().strip_prefix(b"#");
        match directive.map(<[u8]>::trim_ascii_start) {
            Some(word) if word.starts_with(b"if") => depth += 1,
            Some(word) if word.starts_with(b"el") => skipped = skipped.or(Some(depth)),
            Some(word) if word.starts_with(b"endif") => {
                skipped = skipped.filter(|skipped| *skipped < depth);
                depth = depth.saturating_sub(1);
            }
            _ => {}
        }
        if directive.is_some() || skipped.is_some() {
            let blank = |byte: &u8| if *byte == b'\n' { b'\n' } else { b' ' };
            kept.extend(line.iter().map(blank));
        } else {
            kept.extend(line);
        }
    }
    kept
}
