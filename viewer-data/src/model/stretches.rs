//! A thread's whole life by the parts of thread time, for the timeline's wide view.

use omprun_cct::timeline::{ByPart, Stretch};

use super::contexts::Table;
use super::track::Track;

/// Neighbours are summed if there are more than `most`.
///
/// A stretch's own numbers are its context, or 0 if it is a sum; the position of its largest part; and its time in each
/// part. In place of the largest part is the time that no part has, since the length then tells the rest.
pub fn track(table: &mut Table, stretches: &[Stretch], most: usize, offset: u64) -> Track {
    let mut track = Track::default();
    for group in groups(stretches, most, |it| (it.start, it.end)) {
        let (first, end) = (&group[0], group[group.len() - 1].end);
        let node = first.node.filter(|_| group.iter().all(|it| it.node == first.node));
        let times: ByPart = std::array::from_fn(|part| group.iter().map(|it| it.times[part]).sum());
        let largest = (0..times.len()).max_by(|&a, &b| times[a].total_cmp(&times[b])).unwrap_or(0);
        let mut numbers = times.map(|time| time.round() as u64);
        numbers[largest] = end.saturating_sub(first.start).saturating_sub(times.iter().sum::<f64>().round() as u64);
        let own = [node.map_or(0, |node| table.context(node)) as u64, largest as u64].into_iter().chain(numbers);
        track.push(offset.saturating_add(first.start), offset.saturating_add(end), own);
    }
    track
}

/// Joins the neighbours that are together shorter than twice the mean that `most` would have, if there are more.
pub fn groups<T>(all: &[T], most: usize, life: impl Fn(&T) -> (u64, u64)) -> impl Iterator<Item = &[T]> {
    let is_crowded = all.len() > most;
    let grain =
        if is_crowded { 2 * life(&all[all.len() - 1]).1.saturating_sub(life(&all[0]).0) / most as u64 } else { 0 };
    let mut rest = all;
    std::iter::from_fn(move || {
        let latest = life(rest.first()?).0 + grain;
        rest.split_off(..rest.iter().take_while(|it| is_crowded && life(it).1 <= latest).count().max(1))
    })
}
