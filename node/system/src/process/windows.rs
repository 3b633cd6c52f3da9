//! Asks Windows about one process at a time. `sysinfo` takes a snapshot of all processes for each question,
//! and a hook has up to ten questions.

#![allow(
    unsafe_code,
    reason = "each call gets an open handle, and a buffer of the size that it is told"
)]

use std::ffi::{OsString, c_void};
use std::os::windows::io::{AsRawHandle, FromRawHandle, HandleOrNull, OwnedHandle};
use std::path::PathBuf;
use std::{io, ptr, slice};

use widestring::{U16CStr, U16CString, U16Str};
use windows_sys::Wdk::System::Threading::{
    NtQueryInformationProcess, PROCESSINFOCLASS, ProcessBasicInformation,
    ProcessCommandLineInformation, ProcessImageFileName,
};
use windows_sys::Win32::Foundation::{FILETIME, LocalFree, UNICODE_STRING, WAIT_TIMEOUT};
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_MAX_SID_SIZE, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessTimes, OpenProcess, OpenProcessToken, PROCESS_BASIC_INFORMATION,
    PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};
use windows_sys::Win32::UI::Shell::CommandLineToArgvW;
use windows_sys::core::BOOL;

use super::{Ancestor, Process};

const TICKS_PER_SECOND: u64 = 10_000_000;
const SECONDS_FROM_1601_TO_1970: u64 = 11_644_473_600;

pub fn inspect(pid: u32) -> Option<Ancestor> {
    let handle = Running::open(pid)?;
    let program = PathBuf::from(handle.text(ProcessImageFileName)?.to_os_string());
    Some(Ancestor {
        process: Process {
            pid,
            started: handle.start_time()?,
        },
        name: program.file_name()?.to_string_lossy().into_owned(),
        parent: handle.parent(),
    })
}

pub fn command_line(pid: u32) -> Option<Vec<OsString>> {
    let line = Running::open(pid)?.text(ProcessCommandLineInformation)?;
    let mut count = 0;
    let list = unsafe { CommandLineToArgvW(line.as_ptr(), &mut count) };
    if list.is_null() {
        return None;
    }
    let words = unsafe { slice::from_raw_parts(list, count as usize) }
        .iter()
        .map(|word| unsafe { U16CStr::from_ptr_str(*word) }.to_os_string())
        .collect();
    unsafe { LocalFree(list.cast()) };
    Some(words)
}

/// The security identifier of the user that we run as.
pub fn own_user() -> io::Result<String> {
    let mut token = ptr::null_mut();
    check(unsafe { OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token) })?;
    let token = unsafe { OwnedHandle::from_raw_handle(token) };

    let mut user = WithTail::<TOKEN_USER, { SECURITY_MAX_SID_SIZE as usize }>::new();
    let size = size_of_val(&user) as u32;
    let answer = (&raw mut user).cast();
    check(unsafe { GetTokenInformation(token.as_raw_handle(), TokenUser, answer, size, &mut 0) })?;

    let mut text = ptr::null_mut();
    check(unsafe { ConvertSidToStringSidW(user.head.User.Sid, &mut text) })?;
    let identifier = unsafe { U16CStr::from_ptr_str(text) }.to_string_lossy();
    unsafe { LocalFree(text.cast()) };
    Ok(identifier)
}

/// A process that had not ended when it was opened.
struct Running(OwnedHandle);

impl Running {
    fn open(pid: u32) -> Option<Self> {
        let rights = PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE;
        let handle = unsafe { HandleOrNull::from_raw_handle(OpenProcess(rights, 0, pid)) };
        let handle = OwnedHandle::try_from(handle).ok()?;
        // A process that has ended can still be opened while anyone else has a handle to it.
        if unsafe { WaitForSingleObject(handle.as_raw_handle(), 0) } != WAIT_TIMEOUT {
            return None;
        }
        Some(Self(handle))
    }

    /// The time is in seconds since 1970.
    fn start_time(&self) -> Option<u64> {
        let mut times = [FILETIME::default(); 4];
        let [created, exited, in_kernel, in_user] = &mut times;
        check(unsafe {
            GetProcessTimes(self.0.as_raw_handle(), created, exited, in_kernel, in_user)
        })
        .ok()?;
        let ticks = (u64::from(created.dwHighDateTime) << 32) | u64::from(created.dwLowDateTime);
        (ticks / TICKS_PER_SECOND).checked_sub(SECONDS_FROM_1601_TO_1970)
    }

    fn parent(&self) -> Option<u32> {
        let mut basics = PROCESS_BASIC_INFORMATION::default();
        self.query(ProcessBasicInformation, &mut basics)?;
        basics.InheritedFromUniqueProcessId.try_into().ok()
    }

    fn text(&self, class: PROCESSINFOCLASS) -> Option<U16CString> {
        // A text's length in bytes is a 16-bit number.
        let mut answer = WithTail::<UNICODE_STRING, { 1 << 16 }>::new();
        self.query(class, &mut answer)?;
        let units = usize::from(answer.head.Length) / size_of::<u16>();
        if units == 0 {
            return None;
        }
        let text = unsafe { U16Str::from_ptr(answer.head.Buffer, units) };
        Some(U16CString::from_ustr_truncate(text))
    }

    /// `T` must be the type that Windows documents for `class`.
    fn query<T>(&self, class: PROCESSINFOCLASS, answer: &mut T) -> Option<()> {
        let handle = self.0.as_raw_handle();
        let buffer: *mut c_void = ptr::from_mut(answer).cast();
        let size = size_of::<T>() as u32;
        let status =
            unsafe { NtQueryInformationProcess(handle, class, buffer, size, ptr::null_mut()) };
        if status < 0 { None } else { Some(()) }
    }
}

/// Room for an answer whose head points to data that Windows puts behind it. It must not move once it is filled.
#[repr(C)]
struct WithTail<T, const BYTES: usize> {
    head: T,
    tail: [u8; BYTES],
}

impl<T: Default, const BYTES: usize> WithTail<T, BYTES> {
    fn new() -> Self {
        Self {
            head: T::default(),
            tail: [0; BYTES],
        }
    }
}

fn check(has_succeeded: BOOL) -> io::Result<()> {
    if has_succeeded == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}
