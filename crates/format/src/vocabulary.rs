//! The numbers that records use for kinds, roles and causes. A value never changes its meaning.

macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $value:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[cfg_attr(feature = "read", derive(serde::Serialize, serde::Deserialize))]
        #[repr(u8)]
        pub enum $name { $($(#[$variant_doc])* $variant = $value,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn from_word(word: u64) -> Option<Self> {
                match word { $($value => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

numbered! {
    /// What a node of the recorded tree stands for, and what its module and address mean.
    NodeKind {
        /// The main thread's root.
        ProgramRoot = 1,
        /// The root of every thread that is neither the main one nor an OpenMP worker.
        ThreadRoot = 2,
        /// The root of a worker between regions.
        Idle = 3,
        /// A stack frame: the address of the sampled instruction, or a return address less one. In an OpenMP runtime
        /// or in omprun's library it is the function's start. Without a module it is generated code, at its address
        /// in the process, which the reader turns into a name and 0.
        Frame = 4,
        /// A sampled frame of the function that created the enclosing construct, whose body was inlined into it. Only
        /// the part of its inline chain that lies inside the body belongs here.
        HostFrame = 5,
        /// The walk ended early: the frames between the parent and the children are unknown. The address is a [`Break`].
        Broken = 6,
        /// A parallel region. The address is the entry of its outlined body, where that is known. The parent is the
        /// frame that opened it, unless a tail call erased that frame.
        Parallel = 7,
        /// A league of teams on the host; otherwise as `Parallel`.
        Teams = 8,
        /// An explicit task, under the context that created it; otherwise as `Parallel`.
        Task = 9,
        /// Under the frame that reached the barrier, or directly under the region for the barrier that ends it.
        BarrierWait = 10,
        /// A `taskwait`, or the end of a `taskgroup`.
        TaskWait = 11,
        /// Under the frame that takes the lock. The address is a [`MutexKind`].
        MutexWait = 12,
        /// Under a region: from the region's start until a worker begins its share.
        ForkWait = 13,
        /// The sample interrupted omprun's own bookkeeping.
        Profiler = 14,
        /// A worksharing loop or `sections`, directly under its region. The address is that of the call that starts
        /// it. It has no samples; only `Loop` and `Barrier` records name it.
        Loop = 15,
        /// A `target` construct, under the frame that met it. The address's low byte is a [`TargetKind`]; the rest
        /// is the index of a [`Topic::SourceLocation`], or 0. It is a construct with
        /// an account like any other: host time inside it is spent in the offload runtime, waiting for the device, or
        /// running the body if the device is the host. With a module, libgomp ran it on the host, and it is as `Task`.
        Target = 16,
        /// A leaf with `DeviceWork` records, under the context that asked for the work. The address's low byte is an
        /// [`Operation`]; the rest is the index of a [`Topic::KernelName`], or 0.
        DeviceOperation = 17,
        /// A thread waits in a vendor's synchronizing call.
        DeviceWait = 18,
    }
}

impl NodeKind {
    pub fn is_root(self) -> bool {
        matches!(self, Self::ProgramRoot | Self::ThreadRoot | Self::Idle)
    }

    pub fn is_construct(self) -> bool {
        matches!(self, Self::Parallel | Self::Teams | Self::Task | Self::Target)
    }
}

numbered! {
    /// Why a stack walk ended early.
    Break {
        /// The code belongs to no module, or its module has no unwind rule for it.
        NoUnwindInfo = 1,
        /// The rule led to memory that cannot be read, or to no older frame.
        BadUnwindInfo = 2,
        /// There were more than [`crate::limits::MAX_WALK_FRAMES`] frames.
        TooDeep = 3,
        /// The context could not be recorded.
        ContextLost = 4,
        /// The thread ran on a stack of the program's own making (`makecontext`), which has no caller.
        OwnStack = 5,
    }
}

numbered! {
    MutexKind {
        Lock = 1,
        Critical = 2,
        Ordered = 3,
        Atomic = 4,
        /// A pthread mutex, as behind `std::mutex`.
        Mutex = 5,
        /// A pthread read-write lock, as behind `std::shared_mutex`.
        ReadWrite = 6,
    }
}

impl MutexKind {
    pub fn is_pthreads(self) -> bool {
        matches!(self, Self::Mutex | Self::ReadWrite)
    }
}

numbered! {
    /// How a worksharing construct deals out its work.
    Schedule {
        Static = 1,
        Dynamic = 2,
        Guided = 3,
        /// As `OMP_SCHEDULE` or `omp_set_schedule` says.
        Runtime = 4,
        Sections = 5,
    }
}

numbered! {
    TargetKind {
        Region = 1,
        /// Also the start of a `target data` region.
        EnterData = 2,
        /// Also the end of a `target data` region.
        ExitData = 3,
        Update = 4,
    }
}

numbered! {
    Operation {
        Kernel = 1,
        CopyIn = 2,
        CopyOut = 3,
        /// Within a device, between devices, or from host to host.
        CopyOther = 4,
        Memset = 5,
        Allocate = 6,
        Free = 7,
        Synchronize = 8,
        /// A kind of data operation that the OpenMP runtime has and we do not know.
        Unknown = 9,
    }
}

numbered! {
    /// Where knowledge of a device comes from. Each numbers the devices in its own way.
    GpuSource {
        Ompt = 1,
        Cupti = 2,
        Rocprofiler = 3,
        /// OMPT's device tracing, with the numbers of `Ompt`. Its times start at an operation's submission.
        OmptTrace = 4,
    }
}

numbered! {
    /// Why a process stopped keeping every event.
    Shortage {
        /// `omprun --timeline-limit`, or its default.
        Limit = 1,
        /// The rest of the disk, of the address space or of the file's size is left to the totals.
        Room = 2,
    }
}

numbered! {
    Role {
        Main = 1,
        /// Started by the OpenMP runtime. Workers that follow one another in time share one record.
        Worker = 2,
        /// Any other thread. Once many have ended, later ones share their records.
        Other = 3,
    }
}

numbered! {
    Ending {
        /// The process still runs, or a signal ended it.
        Unfinished = 0,
        Exit = 1,
        Exec = 2,
        /// The program ended the measurement through `omp_control_tool` or `omprun_control`.
        Control = 3,
        /// The measurement stopped on a failure, which [`Topic::StopReason`] names, and the program went on.
        Stopped = 4,
        /// The time of `omprun --duration` is up, and the process still runs or a signal has ended it since.
        StretchOver = 5,
    }
}

numbered! {
    /// What was not recorded, or only estimated.
    Loss {
        /// Samples, contexts or counters for which the journal or the library's memory had no room.
        NoRoom = 1,
        /// Threads that got no timer, so no samples.
        ThreadWithoutTimer = 2,
        /// Threads on which a perf event could not be opened. A CPU timer stands in for a clock event.
        ThreadWithoutPerfEvent = 3,
        /// Overflows of a perf event that the kernel lost, and times that it throttled one.
        PerfRecordLost = 4,
        /// Tasks or regions nested too deep to get a context of their own.
        NestingTooDeep = 5,
        /// Samples and contexts whose recursive frames were folded, because recursion had made very many paths.
        ContextFolded = 6,
        /// Tasks whose creation context could not be kept.
        TaskContextLost = 7,
        /// Lock waits whose holder was not seen. They are blamed on the waiter's own lock call.
        HolderUnknown = 8,
        /// Threads that could not be measured at all.
        ThreadUnmeasured = 9,
        /// Activity records that the vendor's library dropped.
        GpuRecordDropped = 10,
        /// Activity records with impossible times. Their operations are counted, without time.
        GpuRecordInvalid = 11,
        /// Activity whose launch was not seen. It is under `<partial call paths>`.
        GpuLaunchUnknown = 12,
        /// Samples that were kept without their callers, because the tree had grown very large.
        CallersDropped = 16,
        /// Overflows of a hardware event that had a counter for only part of the time. Their totals are scaled up.
        CountEstimated = 17,
        /// Tasks, dependences, teams or events that a prediction had no room for.
        NotForeseen = 18,
        /// Operations on a traced device whose records did not come. They are counted, without device time.
        GpuRecordMissing = 24,
        /// Records of a traced device that no operation was waiting for. They are left out.
        GpuRecordStray = 25,
    }
}

numbered! {
    /// What a text record holds.
    Topic {
        /// The words of the command, each followed by a NUL. A process that `omprun` did not start itself records only
        /// the first, and all of them under index 1 once it uses OpenMP.
        Command = 1,
        Host = 2,
        CpuModel = 3,
        /// `NAME=value`, for an `OMP_`, `GOMP_` or `KMP_` variable.
        Setting = 4,
        /// An event as `-e` takes it. The index is the event's.
        Event = 5,
        /// The index is the module's id.
        ModulePath = 6,
        /// The index is the module's id.
        BuildId = 7,
        /// What the runtime told `ompt_start_tool`.
        RuntimeVersion = 8,
        /// The path of another OMPT tool in the process.
        OtherTool = 9,
        /// Under `--runtime libomp`: a module's path, a NUL, and an OpenMP symbol that it imports and libomp lacks.
        MissingSymbol = 10,
        StopReason = 11,
        /// As the vendor's library gives it, perhaps mangled. The index is from 1.
        KernelName = 12,
        /// Why a vendor's activity is not measured, and the cure. The index is a [`GpuSource`].
        GpuProblem = 13,
        /// What the OpenMP runtime calls a device that it has initialised. The index is the OpenMP device number.
        DeviceType = 14,
        /// Where a compiler says that a construct is, as `;FILE;FUNCTION;LINE;COLUMN;;`. The index is from 1.
        SourceLocation = 15,
        /// In a parallel job: the ranks that were to be measured, such as `0,4-7`. Empty for all.
        MeasuredRanks = 16,
        /// The line of a region's pragma, in decimal, as the compiler told the runtime. The index has the id of the body's
        /// module above [`crate::limits::BODY_ADDRESS_BITS`] of its address.
        BodyLine = 24,
        /// A line of the process's perf map that covers a sampled address.
        PerfMapLine = 25,
        /// As [`crate::stretch::Stretch`] prints it. Only there if a part of the run was chosen.
        Stretch = 26,
        /// The [`TargetKind`] of a `nowait` construct, in decimal, which is known only once its task runs. The index is
        /// the id of its node, into whose address the reader puts it.
        TaskKind = 30,
    }
}

/// The bits of a process record's `flags`.
pub mod process_flag {
    /// `omprun` started this process itself, perhaps through `exec`; it is not a forked descendant.
    pub const LAUNCHED: u64 = 1 << 0;
    /// `OMP_TOOL=disabled`.
    pub const TOOL_DISABLED: u64 = 1 << 1;
    /// A runtime called our `ompt_start_tool`.
    pub const OMPT_OFFERED: u64 = 1 << 2;
    /// A runtime initialised our OMPT tool.
    pub const OMPT_ACTIVE: u64 = 1 << 3;
    /// Calls into libgomp were followed.
    pub const GOMP_ACTIVE: u64 = 1 << 4;
    /// The program opened a parallel region through an entry point that we interpose, followed or not.
    pub const REGION_SEEN: u64 = 1 << 5;
    /// `--runtime libomp`.
    pub const RUNTIME_SWAPPED: u64 = 1 << 6;
    pub const STARTED_PAUSED: u64 = 1 << 7;
    /// The program started or paused the measurement at least once.
    pub const CONTROLLED: u64 = 1 << 8;
    /// `omprun -t`.
    pub const TIMELINE: u64 = 1 << 9;
    pub const CUPTI_ACTIVE: u64 = 1 << 10;
    pub const ROCPROFILER_ACTIVE: u64 = 1 << 11;
    /// The OpenMP runtime reported a device or a target construct.
    pub const OFFLOAD_REPORTED: u64 = 1 << 12;
    /// A target region's body ran on the host, because no device took it.
    pub const HOST_FALLBACK: u64 = 1 << 13;
    /// The runtime loaded the program's code onto a device.
    pub const IMAGE_LOADED: u64 = 1 << 14;
    /// `--gpu off`.
    pub const GPU_OFF: u64 = 1 << 15;
    /// The program came with an OpenMP runtime. A forked child does not have this flag.
    pub const LINKS_RUNTIME: u64 = 1 << 16;
    /// The doctor stopped it before its own code ran.
    pub const PROBED: u64 = 1 << 17;
    /// A hard pause of the OpenMP runtime ended our OMPT tool for good.
    pub const TOOL_ENDED: u64 = 1 << 24;
    /// `omprun --threads` gave it more threads than CPUs.
    pub const PREDICTS: u64 = 1 << 25;
    /// In such a run, an iteration of a doacross loop waited for another.
    pub const DOACROSS: u64 = 1 << 26;
    /// Every instance of every construct was timed, as with `omprun --exact`.
    pub const EXACT: u64 = 1 << 27;
    /// OMPT's device tracing was started on a device.
    pub const DEVICE_TRACED: u64 = 1 << 28;
    /// The OpenMP runtime has no tracing for a device that it started.
    pub const DEVICE_UNTRACED: u64 = 1 << 29;
    /// Intel's offload runtime is loaded, in a version without device tracing.
    pub const OLD_INTEL_OFFLOAD: u64 = 1 << 30;
    /// A target region was compiled for the host alone.
    pub const NO_DEVICE_CODE: u64 = 1 << 31;
    /// A thread went without the CPU timer, which may interrupt system calls on this kernel.
    pub const KERNEL_UNSAMPLED: u64 = 1 << 32;
    /// A thread had to use that timer, for lack of a perf clock.
    pub const TIMER_INTERRUPTS: u64 = 1 << 33;
    /// The program has not begun yet, and a sanitizer may still run it again by a raw `exec`.
    pub const MAY_START_AGAIN: u64 = 1 << 34;
}

/// The bits of a meetings record's `access`.
pub mod access_flag {
    /// How many bytes before the node's address the instruction starts.
    pub const DISTANCE: u64 = 0xf;
    pub const WRITES: u64 = 1 << 4;
    pub const ATOMIC: u64 = 1 << 5;
}

/// The bits of a module record's `flags`.
pub mod module_flag {
    pub const PROGRAM: u64 = 1 << 0;
    /// A shared OpenMP runtime, or an [`OFFLOAD`] module.
    pub const RUNTIME: u64 = 1 << 1;
    /// The C library, the loader or the vDSO.
    pub const SYSTEM: u64 = 1 << 2;
    /// omprun's library.
    pub const PROFILER: u64 = 1 << 3;
    /// An offload runtime or its plugin, or a GPU vendor's driver or runtime.
    pub const OFFLOAD: u64 = 1 << 4;
}
