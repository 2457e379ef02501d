//! NVIDIA's devices, from the CUDA driver API.

use libloading::Library;

use super::apart::{call, load, text_in};
use super::{Answer, Device};
use crate::gpu::CUDA_DRIVER;

// CUdevice_attribute
const MAX_THREADS_PER_BLOCK: i32 = 1;
const MAX_BLOCK_DIM_X: i32 = 2;
const MAX_GRID_DIM_X: i32 = 5;
const MAX_SHARED_MEMORY_PER_BLOCK: i32 = 8;
const WARP_SIZE: i32 = 10;
const CLOCK_RATE_KHZ: i32 = 13;
const MULTIPROCESSOR_COUNT: i32 = 16;
const MEMORY_CLOCK_RATE_KHZ: i32 = 36;
const COMPUTE_CAPABILITY_MAJOR: i32 = 75;
const COMPUTE_CAPABILITY_MINOR: i32 = 76;

pub fn devices() -> Answer {
    let cuda = load(CUDA_DRIVER)?;
    let (mut version, mut count) = (0, 0);
    // SAFETY: the types are those in cuda.h, and each pointer is to a live value.
    unsafe {
        call!(cuda, cuInit(0 => u32))?;
        call!(cuda, cuDriverGetVersion(&mut version => *mut i32))?;
        call!(cuda, cuDeviceGetCount(&mut count => *mut i32))?;
    }
    let api = format!("CUDA {}.{}", version / 1000, version % 1000 / 10);
    let module = omprun_io::read_text("/sys/module/nvidia/version");
    let driver = module.map_or_else(|_| api.clone(), |module| format!("{}, {api}", module.trim()));
    (0..count).map(|ordinal| describe(cuda, ordinal, &driver)).collect()
}

fn describe(cuda: &Library, ordinal: i32, driver: &str) -> Result<Device, String> {
    let (mut device, mut name, mut memory) = (0, [0; 256], 0);
    // SAFETY: as above, and the name's room is given with it.
    let has_memory = unsafe {
        call!(cuda, cuDeviceGet(&mut device => *mut i32, ordinal => i32))?;
        call!(cuda, cuDeviceGetName(name.as_mut_ptr() => *mut u8, name.len() as i32 => i32, device => i32))?;
        call!(cuda, cuDeviceTotalMem_v2(&mut memory => *mut usize, device => i32)).is_ok()
    };
    let attribute = |which: i32| {
        let mut value = 0;
        // SAFETY: as above.
        unsafe { call!(cuda, cuDeviceGetAttribute(&mut value => *mut i32, which => i32, device => i32)) }.ok()?;
        u64::try_from(value).ok()
    };
    let dimensions = |x: i32| Some([attribute(x)?, attribute(x + 1)?, attribute(x + 2)?]);
    let capability = attribute(COMPUTE_CAPABILITY_MAJOR).zip(attribute(COMPUTE_CAPABILITY_MINOR));
    Ok(Device {
        name: text_in(&name),
        driver_version: Some(driver.into()),
        compute_capability: capability.map(|(major, minor)| format!("{major}.{minor}")),
        memory_bytes: has_memory.then_some(memory as u64),
        compute_units: attribute(MULTIPROCESSOR_COUNT),
        warp_size: attribute(WARP_SIZE),
        max_threads_per_block: attribute(MAX_THREADS_PER_BLOCK),
        max_block: dimensions(MAX_BLOCK_DIM_X),
        max_grid: dimensions(MAX_GRID_DIM_X),
        shared_memory_per_block_bytes: attribute(MAX_SHARED_MEMORY_PER_BLOCK),
        clock_mhz: attribute(CLOCK_RATE_KHZ).map(|khz| khz / 1000),
        memory_clock_mhz: attribute(MEMORY_CLOCK_RATE_KHZ).map(|khz| khz / 1000),
        ..Device::default()
    })
}
