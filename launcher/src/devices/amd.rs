//! AMD's devices, from the topology that the kernel's compute driver (KFD) publishes. It needs no ROCm.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Answer, Device};

const AMD_VENDOR_ID: u64 = 0x1002;
/// The public and the private frame buffer.
const DEVICE_HEAPS: [u64; 2] = [1, 2];
/// The same on every AMD GPU, and not in the topology.
const MAX_WORKGROUP: u64 = 1024;

pub fn devices(sysfs: &Path) -> Answer {
    let nodes = numbered_in(&sysfs.join("class/kfd/kfd/topology/nodes")).map_err(|error| error.to_string())?;
    Ok(nodes.iter().filter_map(|node| describe(sysfs, node)).collect())
}

fn numbered_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.flatten();
    let by_number: BTreeMap<u32, _> =
        entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path()))).collect();
    Ok(by_number.into_values().collect())
}

/// Empty for a device that this job's control group may not use.
fn properties(folder: &Path) -> HashMap<String, u64> {
    let text = omprun_io::read_text(folder.join("properties")).unwrap_or_default();
    let pairs = text.lines().filter_map(|line| line.split_once(' '));
    pairs.filter_map(|(name, value)| Some((name.to_owned(), value.parse().ok()?))).collect()
}

fn line_in(file: PathBuf) -> Option<String> {
    Some(omprun_io::read_text(file).ok()?.trim().to_owned()).filter(|line| !line.is_empty())
}

/// CPUs are nodes too.
fn describe(sysfs: &Path, folder: &Path) -> Option<Device> {
    let node = properties(folder);
    let get = |name: &str| node.get(name).copied().filter(|value| *value > 0);
    let simds = get("simd_count").filter(|_| get("vendor_id") == Some(AMD_VENDOR_ID))?;
    let target = get("gfx_target_version").map(|it| format!("gfx{}{:x}{:x}", it / 10000, it / 100 % 100, it % 100));
    let product = get("drm_render_minor")
        .and_then(|minor| line_in(sysfs.join(format!("class/drm/renderD{minor}/device/product_name"))));
    let mut banks: Vec<_> = numbered_in(&folder.join("mem_banks")).iter().flatten().map(|it| properties(it)).collect();
    banks.retain(|bank| bank.get("heap_type").is_some_and(|heap| DEVICE_HEAPS.contains(heap)));
    let of_banks = |name| banks.iter().filter_map(move |bank: &HashMap<_, _>| bank.get::<str>(name).copied());
    let in_kernel = || Some(format!("part of Linux {}", line_in("/proc/sys/kernel/osrelease".into())?));
    Some(Device {
        name: product.or_else(|| target.clone()).or_else(|| line_in(folder.join("name"))).unwrap_or_default(),
        driver_version: line_in(sysfs.join("module/amdgpu/version")).or_else(in_kernel),
        compute_capability: target,
        memory_bytes: of_banks("size_in_bytes").reduce(u64::saturating_add),
        compute_units: get("simd_per_cu").map(|per_unit| simds / per_unit),
        warp_size: get("wave_front_size"),
        max_threads_per_block: Some(MAX_WORKGROUP),
        max_block: Some([MAX_WORKGROUP; 3]),
        shared_memory_per_block_bytes: get("lds_size_in_kb").map(|kib| kib.saturating_mul(1024)),
        clock_mhz: get("max_engine_clk_fcompute"),
        memory_clock_mhz: of_banks("mem_clk_max").max(),
        ..Device::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_gpus_in_numeric_order_and_leaves_out_cpus_and_forbidden_nodes() {
        let sysfs = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = sysfs.path().join(path.replace("NODES", "class/kfd/kfd/topology/nodes"));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text.replace(", ", "\n")).unwrap();
        };
        write("NODES/0/properties", "cpu_cores_count 16, simd_count 0, vendor_id 0");
        write("NODES/1/name", "no properties can be read");
        write("NODES/10/properties", "simd_count 192, vendor_id 4098, gfx_target_version 110000");
        write(
            "NODES/2/properties",
            "simd_count 416, simd_per_cu 4, vendor_id 4098, gfx_target_version 90010, wave_front_size 64, \
             lds_size_in_kb 64, max_engine_clk_fcompute 1700, drm_render_minor 128",
        );
        write("NODES/2/mem_banks/0/properties", "heap_type 1, size_in_bytes 68702699520, mem_clk_max 1600");
        write("NODES/2/mem_banks/1/properties", "heap_type 0, size_in_bytes 5");
        write("class/drm/renderD128/device/product_name", "Instinct MI210\n");
        write("module/amdgpu/version", "6.8.5\n");

        let found = devices(sysfs.path()).unwrap();
        assert_eq!(found.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["Instinct MI210", "gfx1100"]);
        let expected = Device {
            name: "Instinct MI210".into(),
            driver_version: Some("6.8.5".into()),
            compute_capability: Some("gfx90a".into()),
            memory_bytes: Some(68702699520),
            compute_units: Some(104),
            warp_size: Some(64),
            max_threads_per_block: Some(1024),
            max_block: Some([1024; 3]),
            shared_memory_per_block_bytes: Some(65536),
            clock_mhz: Some(1700),
            memory_clock_mhz: Some(1600),
            ..Device::default()
        };
        assert_eq!(found[0], expected);
    }
}
