//! The work and span of each region's tasks.

use std::collections::BTreeMap;

use omprun_cct::{Forecast, Place, Site, ratio};
use serde::Serialize;

use crate::UsersSite;
use crate::units::seconds;

/// All the barrier intervals of one region that had tasks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskGraph {
    /// The region.
    #[serde(skip)]
    pub region: Site,
    #[serde(flatten)]
    pub site: UsersSite,
    pub work_s: f64,
    /// The length of the critical path: the longest chain of work through creation, waits and dependences.
    pub span_s: f64,
    /// The work over the span. More threads than that have nothing to do.
    pub parallelism: f64,
    /// By their parts of the span.
    pub constructs: Vec<OnPath>,
}

/// A task construct, or the region's own code.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OnPath {
    #[serde(skip)]
    pub place: Place,
    #[serde(flatten)]
    pub site: UsersSite,
    /// `task` or `parallel`.
    pub kind: &'static str,
    pub tasks: u64,
    pub work_s: f64,
    /// Its part of the critical path.
    pub span_s: f64,
    /// `None` off that path.
    pub parallelism: Option<f64>,
}

pub fn graphs(forecast: &Forecast) -> Vec<TaskGraph> {
    let mut regions = BTreeMap::<&Site, Vec<_>>::new();
    for (construct, costs) in &forecast.tasks {
        regions.entry(construct.region.as_ref().unwrap_or(&construct.site)).or_default().push((&construct.site, costs));
    }
    let graph = |(region, constructs): (&Site, Vec<(&Site, &omprun_cct::IdealCosts)>)| {
        let intervals = forecast.intervals.iter().filter(|(at, _)| at.region.as_ref() == Some(region));
        let in_tasks: f64 = constructs.iter().map(|(_, costs)| costs.work).sum();
        let work = intervals.map(|(_, it)| it.with_tasks).sum::<f64>().max(in_tasks);
        let span: f64 = constructs.iter().map(|(_, costs)| costs.on_chain).sum();
        let on_path = |(site, costs): (&Site, &omprun_cct::IdealCosts)| {
            let work = if site == region { work - in_tasks } else { costs.work };
            OnPath {
                place: site.place.clone(),
                site: (&site.place).into(),
                kind: site.kind.name(),
                tasks: costs.count as u64,
                work_s: seconds(work),
                span_s: seconds(costs.on_chain),
                parallelism: (costs.on_chain > 0.0).then(|| work / costs.on_chain),
            }
        };
        let mut constructs: Vec<_> = constructs.into_iter().map(on_path).collect();
        constructs.sort_by(|a, b| b.span_s.total_cmp(&a.span_s).then(b.work_s.total_cmp(&a.work_s)));
        let (site, parallelism) = ((&region.place).into(), ratio(work, span));
        TaskGraph {
            region: region.clone(),
            site,
            work_s: seconds(work),
            span_s: seconds(span),
            parallelism,
            constructs,
        }
    };
    let mut graphs: Vec<_> = regions.into_iter().map(graph).collect();
    graphs.sort_by(|a, b| b.work_s.total_cmp(&a.work_s));
    graphs
}
