//! Makes the allocator give back what a scan or a fetch used. Glibc would keep over 10 MiB after 50,000 files.

pub use allocator::{keep_little, trim};

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(
    unsafe_code,
    reason = "both functions take plain numbers, and lock the allocator themselves"
)]
mod allocator {
    use std::ffi::c_int;

    const M_MMAP_THRESHOLD: c_int = -3;

    unsafe extern "C" {
        safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        safe fn malloc_trim(pad: usize) -> c_int;
    }

    /// Fixes the size above which a block is returned to the system when it is freed. Otherwise glibc raises
    /// that size to the size of a git index, and each thread keeps twice as much.
    pub fn keep_little() {
        mallopt(M_MMAP_THRESHOLD, 256 * 1024);
    }

    pub fn trim() {
        malloc_trim(0);
    }
}

/// Musl's own allocator makes a parse take twice as long. Mimalloc replaces it for the parser's C code too.
#[cfg(target_env = "musl")]
#[allow(
    unsafe_code,
    reason = "both functions take plain numbers, and may be called on any thread"
)]
mod allocator {
    use libmimalloc_sys::{mi_collect, mi_option_purge_delay, mi_option_set};

    #[global_allocator]
    static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

    /// Gives free pages back at once. Otherwise that waits for a later allocation, and a daemon at rest makes none.
    pub fn keep_little() {
        unsafe { mi_option_set(mi_option_purge_delay, 0) }
    }

    pub fn trim() {
        unsafe { mi_collect(true) }
    }
}

#[cfg(not(any(all(target_os = "linux", target_env = "gnu"), target_env = "musl")))]
mod allocator {
    pub fn keep_little() {}

    pub fn trim() {}
}
