//! Has the C compiler compare our CUPTI layouts and constants with NVIDIA's headers.

#[path = "../../../crates/measure/src/adapters/vendors/cupti/abi.rs"]
mod abi;

use std::fs;
use std::mem::offset_of;

use omprun_tests::{Job, scratch};

use crate::doubles::cuda_headers;

fn size_of_field<Record, Field>(_: fn(&Record) -> &Field) -> usize {
    size_of::<Field>()
}

macro_rules! constants {
    ($($name:ident)*) => { vec![$(format!("CUPTI_{} == {}", stringify!($name), abi::$name)),*] };
}

/// One of our arrays stands for their fields from `first` to `last`.
macro_rules! fields {
    ($ours:ident, $theirs:expr; $($($field:ident).+ = $first:ident $(..$last:ident)?),*) => {
        vec![$({
            let (theirs, first) = ($theirs, stringify!($first));
            let last = [first $(, stringify!($last))?].into_iter().next_back().expect("a field");
            let start = offset_of!(abi::$ours, $($field).+);
            let end = start + size_of_field(|it: &abi::$ours| &it.$($field).+);
            format!("offsetof({theirs}, {first}) == {start} && END({theirs}, {last}) == {end}")
        }),*]
    };
}

fn claims(kernel: &str, copy: &str) -> Vec<String> {
    let (fill, peer) = ("CUpti_ActivityMemset4", "CUpti_ActivityMemcpyPtoP4");
    let mut claims = vec![
        constants!(ACTIVITY_KIND_MEMCPY ACTIVITY_KIND_MEMSET ACTIVITY_KIND_CONCURRENT_KERNEL ACTIVITY_KIND_MEMCPY2
            ACTIVITY_MEMCPY_KIND_HTOD ACTIVITY_MEMCPY_KIND_DTOH ACTIVITY_MEMCPY_KIND_HTOA ACTIVITY_MEMCPY_KIND_ATOH
            ACTIVITY_FLAG_FLUSH_FORCED CB_DOMAIN_DRIVER_API API_ENTER ERROR_MAX_LIMIT_REACHED
            ERROR_INSUFFICIENT_PRIVILEGES ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
            ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES),
        fields!(CallbackData, "CUpti_CallbackData"; site = callbackSite, function_name = functionName,
            correlation = correlationId),
        fields!(Kernel, kernel; start = start, end = end, device = deviceId, stream = streamId, grid = gridX..gridZ,
            block = blockX..blockZ, correlation = correlationId, name = name, graph = graphId),
        fields!(Transfer, copy; copy_kind = copyKind),
        fields!(PeerTransfer, peer; transfer.bytes = bytes, correlation = correlationId, graph = graphId),
    ];
    for record in [copy, fill, peer] {
        claims.push(
            fields!(Transfer, record; bytes = bytes, start = start, end = end, device = deviceId, stream = streamId),
        );
    }
    for record in [copy, fill] {
        claims.push(fields!(LocalTransfer, record; transfer.correlation = correlationId, graph = graphId));
    }
    claims.concat()
}

#[test]
fn layouts_and_constants_are_nvidias() {
    for (major, kernel, copy) in [(12, "Kernel9", "Memcpy5"), (13, "Kernel10", "Memcpy6")] {
        let mut text = "#include <cupti.h>\n#include <stddef.h>\n".to_owned();
        text += "#define END(type, field) (offsetof(type, field) + sizeof((type *)0)->field)\n";
        for claim in claims(&format!("CUpti_Activity{kernel}"), &format!("CUpti_Activity{copy}")) {
            text += &format!("_Static_assert({claim}, \"{claim}\");\n");
        }
        let folder = scratch();
        let source = folder.path().join("claims.c");
        fs::write(&source, text).expect("the source");
        let outcome = Job::new("gcc").args(&["-fsyntax-only", &cuda_headers(major)]).arg(source).bare();
        assert!(outcome.status.success(), "CUDA {major}:\n{}", outcome.stderr);
    }
}
