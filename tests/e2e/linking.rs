//! How the programs are linked.

#![cfg(all(target_os = "linux", target_endian = "little"))]

use std::fs::File;
use std::io::Read;

use presence_tests::binary;

/// The ELF type of a file that can be loaded at any address.
const ET_DYN: u16 = 3;

#[test]
fn the_programs_can_be_placed_at_a_random_address() {
    for program in ["presence", "presence-relay"] {
        let mut header = [0; 18];
        File::open(binary(program))
            .unwrap()
            .read_exact(&mut header)
            .unwrap();
        assert_eq!(
            u16::from_le_bytes([header[16], header[17]]),
            ET_DYN,
            "{program}"
        );
    }
}
