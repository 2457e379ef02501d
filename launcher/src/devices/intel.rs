//! Intel's devices, from Level Zero's loader.

use std::{mem, ptr};

use libloading::Library;

use super::apart::{call, load, text_in};
use super::{Answer, Device};

pub const LOADER: &str = "libze_loader.so.1";

const INIT_GPU_ONLY: u32 = 1;
const DEVICE_TYPE_GPU: u32 = 1;

type Handle = usize;

/// Each of Level Zero's structures begins with its type and a link to extensions.
#[derive(Clone, Copy)]
#[repr(C)]
struct Tagged<Fields> {
    structure_type: u32,
    next: usize,
    fields: Fields,
}

/// # Safety
/// Only for structures of integers.
unsafe trait Properties: Copy {
    const STRUCTURE_TYPE: u32;

    fn empty() -> Tagged<Self> {
        // SAFETY: zeros are valid integers.
        Tagged { structure_type: Self::STRUCTURE_TYPE, next: 0, fields: unsafe { mem::zeroed() } }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct DriverProperties {
    uuid: [u8; 16],
    version: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct DeviceProperties {
    kind: u32,
    ids_and_flags: [u32; 4],
    clock_mhz: u32,
    max_allocation: u64,
    queue_and_thread_limits: [u32; 3],
    simd_width: u32,
    units_per_subslice: u32,
    subslices_per_slice: u32,
    slices: u32,
    timer: [u64; 2],
    uuid: [u8; 16],
    name: [u8; 256],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct ComputeProperties {
    max_group_total: u32,
    max_group_size: [u32; 3],
    max_group_count: [u32; 3],
    max_shared_memory: u32,
    subgroup_size_count: u32,
    subgroup_sizes: [u32; 8],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct MemoryProperties {
    flags: u32,
    clock_mhz: u32,
    bus_width: u32,
    bytes: u64,
    name: [u8; 256],
}

// SAFETY: it holds only integers.
unsafe impl Properties for DriverProperties {
    const STRUCTURE_TYPE: u32 = 1;
}
// SAFETY: it holds only integers.
unsafe impl Properties for DeviceProperties {
    const STRUCTURE_TYPE: u32 = 3;
}
// SAFETY: it holds only integers.
unsafe impl Properties for ComputeProperties {
    const STRUCTURE_TYPE: u32 = 4;
}
// SAFETY: it holds only integers.
unsafe impl Properties for MemoryProperties {
    const STRUCTURE_TYPE: u32 = 7;
}

/// Asks for a count, then for that many items.
fn all<T: Copy>(empty: T, get: impl Fn(*mut u32, *mut T) -> Result<(), String>) -> Result<Vec<T>, String> {
    let mut count = 0;
    get(&mut count, ptr::null_mut())?;
    let mut items = vec![empty; count as usize];
    if count > 0 {
        get(&mut count, items.as_mut_ptr())?;
    }
    items.truncate(count as usize);
    Ok(items)
}

pub fn devices() -> Answer {
    let ze = load(LOADER)?;
    let mut devices = Vec::new();
    // SAFETY: the types are those in ze_api.h, the handles are the driver's own, and `all` gives room for the count.
    unsafe {
        call!(ze, zeInit(INIT_GPU_ONLY => u32))?;
        for driver in all(0, |count, list| call!(ze, zeDriverGet(count => *mut u32, list => *mut Handle)))? {
            let mut about = DriverProperties::empty();
            call!(ze, zeDriverGetProperties(driver => Handle, &mut about => *mut Tagged<DriverProperties>))?;
            let get = |count, list| call!(ze, zeDeviceGet(driver => Handle, count => *mut u32, list => *mut Handle));
            for device in all(0, get)? {
                devices.extend(describe(ze, device, about.fields.version)?);
            }
        }
    }
    Ok(devices)
}

fn describe(ze: &Library, handle: Handle, driver_version: u32) -> Result<Option<Device>, String> {
    let (mut device, mut compute) = (DeviceProperties::empty(), ComputeProperties::empty());
    // SAFETY: as above.
    let memories = unsafe {
        call!(ze, zeDeviceGetProperties(handle => Handle, &mut device => *mut Tagged<DeviceProperties>))?;
        call!(ze, zeDeviceGetComputeProperties(handle => Handle, &mut compute => *mut Tagged<ComputeProperties>))?;
        all(
            MemoryProperties::empty(),
            |count, list| call!(ze, zeDeviceGetMemoryProperties(handle => Handle, count => *mut u32, list => *mut Tagged<MemoryProperties>)),
        )?
    };
    let (device, compute) = (device.fields, compute.fields);
    let units = [device.slices, device.subslices_per_slice, device.units_per_subslice];
    let subgroup_sizes = compute.subgroup_sizes.into_iter().take(compute.subgroup_size_count as usize);
    Ok((device.kind == DEVICE_TYPE_GPU).then(|| Device {
        name: text_in(&device.name),
        // Intel's driver packs its version so; the specification only says that it rises.
        driver_version: Some(format!(
            "{}.{}.{}",
            driver_version >> 24,
            driver_version >> 16 & 0xff,
            driver_version & 0xffff
        )),
        memory_bytes: memories.iter().map(|memory| memory.fields.bytes).reduce(u64::saturating_add),
        compute_units: units.into_iter().map(u64::from).reduce(u64::saturating_mul),
        warp_size: Some(subgroup_sizes.max().unwrap_or(device.simd_width).into()),
        max_threads_per_block: Some(compute.max_group_total.into()),
        max_block: Some(compute.max_group_size.map(u64::from)),
        max_grid: Some(compute.max_group_count.map(u64::from)),
        shared_memory_per_block_bytes: Some(compute.max_shared_memory.into()),
        clock_mhz: Some(device.clock_mhz.into()),
        memory_clock_mhz: memories.iter().map(|memory| memory.fields.clock_mhz.into()).max().filter(|mhz| *mhz > 0),
        ..Device::default()
    }))
}
