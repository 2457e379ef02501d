//! pprof's gzipped protocol buffer. The messages have the field numbers of its `profile.proto`.

use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use omprun_cct::{Measurement, Metric, NodeId, Tree};
use prost::Message;

use crate::numbering::Numbering;

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    sample: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mapping: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
    #[prost(uint64, tag = "9")]
    time_nanos: u64,
    #[prost(uint64, tag = "10")]
    duration_nanos: u64,
    #[prost(uint64, repeated, tag = "13")]
    comment: Vec<u64>,
    #[prost(uint64, tag = "14")]
    default_sample_type: u64,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    location_id: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    value: Vec<i64>,
}

/// Its flags keep pprof from looking for the binary.
#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "5")]
    filename: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
    #[prost(bool, tag = "8")]
    has_filenames: bool,
    #[prost(bool, tag = "9")]
    has_line_numbers: bool,
    #[prost(bool, tag = "10")]
    has_inline_frames: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping_id: u64,
    /// The innermost inlined function comes first.
    #[prost(message, repeated, tag = "4")]
    line: Vec<Line>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function_id: u64,
    #[prost(uint32, tag = "2")]
    line: u32,
}

/// It has no system name: given one, pprof would cut `<omp parallel>` as if it were a template's arguments.
#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    filename: u64,
}

/// Writes all metrics. pprof shows `first` unless it is told otherwise, and `comments` on request.
pub fn write(out: &mut dyn Write, measurement: &Measurement, first: Metric, comments: &[String]) -> io::Result<()> {
    let tree = &measurement.tree;
    let mut tables = Tables::default();
    tables.string("");
    let program = measurement.main_process().and_then(|process| process.command.first());
    // pprof names the profile after its first mapping.
    tables.mapping(program.map_or("", |path| omprun_cct::base_name(path)));
    let stack_frames = tables.stack_frames(tree);
    let columns: Vec<_> = tree.metrics().map(|metric| tree.exclusive(metric)).collect();

    // Messages that follow one another read as one, so the samples need not be in memory together.
    let mut out = BufWriter::new(GzEncoder::new(out, Compression::default()));
    for node in tree.nodes().filter(|node| columns.iter().any(|costs| costs[node.index()] > 0.0)) {
        let stack = std::iter::successors(Some(node), |node| stack_frames[node.index()].caller);
        let sample = Sample {
            location_id: stack.map(|node| stack_frames[node.index()].location as u64 + 1).collect(),
            value: columns.iter().map(|costs| costs[node.index()] as i64).collect(),
        };
        out.write_all(&Profile { sample: vec![sample], ..Profile::default() }.encode_to_vec())?;
    }
    let value_type = |metric: Metric| ValueType {
        name: tables.string(metric.name()),
        unit: tables.string(if metric.is_time() {
            "nanoseconds"
        } else if metric.is_bytes() {
            "bytes"
        } else {
            "count"
        }),
    };
    let rest = Profile {
        sample_type: tree.metrics().map(value_type).collect(),
        default_sample_type: tables.string(first.name()),
        comment: comments.iter().map(|comment| tables.string(comment)).collect(),
        time_nanos: measurement.start_unix_ns(),
        duration_nanos: measurement.elapsed() as u64,
        ..tables.into_profile()
    };
    out.write_all(&rest.encode_to_vec())?;
    out.into_inner()?.finish().map(drop)
}

/// A node, with the nodes that it is inlined into.
struct StackFrame {
    location: usize,
    caller: Option<NodeId>,
}

#[derive(Default)]
struct Tables<'a> {
    strings: Numbering<&'a str>,
    mappings: Numbering<u64>,
    /// By name and file.
    functions: Numbering<(u64, u64)>,
    /// By mapping and lines.
    locations: Numbering<(u64, Vec<Line>)>,
}

impl<'a> Tables<'a> {
    fn string(&mut self, text: &'a str) -> u64 {
        self.strings.number(text) as u64
    }

    fn mapping(&mut self, module: &'a str) -> u64 {
        let name = self.string(module);
        self.mappings.number(name) as u64 + 1
    }

    fn stack_frames(&mut self, tree: &'a Tree) -> Vec<StackFrame> {
        let mut frames: Vec<StackFrame> = Vec::with_capacity(tree.nodes().len());
        for node in tree.nodes() {
            let (at, mut caller) = (tree.location(node), tree.parent(node));
            let function = (self.string(&at.frame.name), self.string(at.file.as_ref().map_or("", |file| file)));
            let mut lines = vec![Line { function_id: self.functions.number(function) as u64 + 1, line: at.line }];
            if let Some(host) = caller.filter(|_| at.inlined).map(|parent| &frames[parent.index()]) {
                lines.extend(&self.locations.keys[host.location].1);
                caller = host.caller;
            }
            let mapping = if at.frame.module.is_empty() { 1 } else { self.mapping(&at.frame.module) };
            frames.push(StackFrame { location: self.locations.number((mapping, lines)), caller });
        }
        frames
    }

    fn into_profile(self) -> Profile {
        let mapping = |(id, filename)| Mapping {
            id,
            filename,
            has_functions: true,
            has_filenames: true,
            has_line_numbers: true,
            has_inline_frames: true,
        };
        let location = |(id, (mapping_id, line))| Location { id, mapping_id, line };
        let function = |(id, (name, filename))| Function { id, name, filename };
        Profile {
            mapping: (1..).zip(self.mappings.keys).map(mapping).collect(),
            location: (1..).zip(self.locations.keys).map(location).collect(),
            function: (1..).zip(self.functions.keys).map(function).collect(),
            string_table: self.strings.keys.into_iter().map(str::to_owned).collect(),
            ..Profile::default()
        }
    }
}
