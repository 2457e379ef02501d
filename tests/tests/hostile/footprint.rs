//! What the library adds to a process: symbols, libraries, page faults, memory and a file.

use std::fs;

use object::elf::{DT_NEEDED, FileHeader64};
use object::read::elf::{Dyn, FileHeader};
use object::{Endianness, Object, ObjectSymbol};
use omprun_sys::arch::page_bytes;
use omprun_tests::hostile::{self, EVENTS};
use omprun_tests::{Job, Toolchain, for_toolchains};

/// The loader is in every process. The other two were apart from libc before glibc 2.34, so the packages' library needs them.
fn is_of_glibc(path: &str) -> bool {
    ["ld-linux", "libpthread.", "libdl."].iter().any(|part| path.contains(part))
}

/// The one file that a process maps as code under `omprun`, and not without it.
fn library() -> Vec<u8> {
    let job = Job::new("cat").arg("/proc/self/maps");
    let (bare, measured) = (job.bare().stdout, job.profile().outcome.stdout);
    let code =
        measured.lines().filter(|line| line.contains(" r-xp ")).filter_map(|line| Some(&line[line.find('/')?..]));
    let added: Vec<_> = code.filter(|path| !bare.contains(path) && !is_of_glibc(path)).collect();
    assert_eq!(added.len(), 1, "{added:?}");
    fs::read(added[0]).unwrap()
}

/// Each exported name replaces the program's own, so adding one is a decision.
#[test]
fn the_library_exports_only_what_it_must() {
    let bytes = library();
    let file = object::File::parse(&*bytes).unwrap();
    let defined = file.dynamic_symbols().filter(|symbol| !symbol.is_undefined() && symbol.is_global());
    let mut exported: Vec<_> = defined.map(|symbol| symbol.name().unwrap()).collect();
    exported.sort_unstable();
    let listed: Vec<_> = include_str!("exports.txt").lines().collect();
    let added: Vec<_> = exported.iter().filter(|name| !listed.contains(name)).collect();
    let removed: Vec<_> = listed.iter().filter(|name| !exported.contains(name)).collect();
    assert!(added.is_empty() && removed.is_empty(), "exports.txt lacks {added:?}, and should not have {removed:?}");
}

#[test]
fn the_library_needs_only_libc() {
    let bytes = &*library();
    let header = FileHeader64::<Endianness>::parse(bytes).unwrap();
    let endian = header.endian().unwrap();
    let sections = header.sections(endian, bytes).unwrap();
    let (entries, strings) = sections.dynamic(endian, bytes).unwrap().expect("a dynamic section");
    let strings = sections.strings(endian, bytes, strings).unwrap();
    let needed = entries.iter().filter(|entry| entry.d_tag(endian) == DT_NEEDED);
    let names = needed.map(|entry| str::from_utf8(entry.string(endian, strings).unwrap()).unwrap());
    assert_eq!(names.filter(|name| !is_of_glibc(name)).collect::<Vec<_>>(), ["libc.so.6"]);
}

fn page_faults_stay_as_they_are(toolchain: Toolchain) {
    /// The launcher's start, and the library's own pages.
    const CONSTANT: u64 = 1500;
    let job = hostile::job("page_faults", toolchain, 20);
    let bare = job.bare().page_faults;
    assert!(bare * page_bytes() as u64 > 160 << 20, "the program should fault a lot, but did so {bare} times");
    for event in EVENTS {
        let measured = job.clone().options(event).profile().outcome.page_faults;
        assert!(measured.abs_diff(bare) <= bare / 20 + CONSTANT, "{measured} faults against {bare}, with {event:?}");
    }
}

fn ten_times_the_run_takes_no_more_room(toolchain: Toolchain) {
    let [(short_kb, short_bytes), (long_kb, long_bytes)] = [100, 1000].map(|size| {
        let measurement = hostile::job("steady", toolchain, size).options(EVENTS[1]).profile();
        let peak_kb: u64 = measurement.outcome.stdout.parse().expect("the peak resident memory");
        (peak_kb, measurement.files()[0].metadata().unwrap().len())
    });
    // The longer run still finds rare call paths inside libomp, about 3 kB of them. Its 9,000 more samples would
    // pass the limit if each took even one byte.
    assert!(long_kb <= short_kb + 1024, "memory grew from {short_kb} kB to {long_kb} kB");
    assert!(long_bytes <= short_bytes + 6000, "the file grew from {short_bytes} to {long_bytes} bytes");
}

for_toolchains!(native: page_faults_stay_as_they_are, ten_times_the_run_takes_no_more_room);
