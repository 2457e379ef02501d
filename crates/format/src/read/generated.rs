//! Gives generated code the names that the process copied from its perf map.

use std::collections::BTreeMap;

use super::NodeInfo;
use crate::perf_map::parse;
use crate::vocabulary::NodeKind;

/// The names, by node. Clears the nodes' addresses, which mean nothing in another process.
///
/// A compiler may put new code where old code was, and the map does not say when. Such an address gets no name.
pub fn name<'a>(nodes: &mut [NodeInfo], lines: impl Iterator<Item = &'a [u8]>) -> BTreeMap<u32, String> {
    let is_generated =
        |node: &NodeInfo| node.module.is_none() && matches!(node.kind, NodeKind::Frame | NodeKind::HostFrame);
    let generated = (0..).zip(nodes).filter(|(_, node)| is_generated(node));
    let mut addresses: Vec<_> =
        generated.map(|(position, node)| (std::mem::take(&mut node.address), position)).collect();
    addresses.sort_unstable();
    let mut edges: Vec<_> =
        lines.filter_map(parse).flat_map(|(code, name)| [(code.start, 1, name), (code.end, -1, name)]).collect();
    edges.sort_unstable();
    // How many lines give each name to the address that the sweep has reached.
    let (mut edges, mut open) = (edges.into_iter().peekable(), BTreeMap::<&[u8], i64>::new());
    let named = addresses.into_iter().filter_map(|(address, position)| {
        while let Some((_, change, name)) = edges.next_if(|edge| edge.0 <= address) {
            let count = open.remove(name).unwrap_or(0) + change;
            open.extend((count != 0).then_some((name, count)));
        }
        let name = open.keys().next().filter(|_| open.len() == 1)?;
        Some((position, String::from_utf8_lossy(&name[..name.len().min(MOST_NAME_BYTES)]).into_owned()))
    });
    named.collect()
}

/// Each node has its own copy.
const MOST_NAME_BYTES: usize = 1000;
