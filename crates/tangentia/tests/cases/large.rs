//! More rows than the memory, or the method, can take.

use std::sync::atomic::{AtomicUsize, Ordering};

use tangentia::{
    Config, Context, Dataset, Effort, Guidance, Method, Output, Result, RowSource, Rows, Schema, fit_source,
};

use crate::common::*;

/// Gives its rows in small blocks, and counts the passes.
struct OnDisk<'a>(Dataset<'a>, AtomicUsize);

impl RowSource for OnDisk<'_> {
    fn schema(&self) -> &Schema {
        &self.0.schema
    }

    fn row_count(&self) -> usize {
        self.0.rows.len()
    }

    fn for_each_block(&self, visit: &mut dyn FnMut(&Rows) -> Result<()>) -> Result<()> {
        self.1.fetch_add(1, Ordering::Relaxed);
        let rows = &self.0.rows;
        (0..rows.len())
            .step_by(999)
            .try_for_each(|first| visit(&rows.slice(first..rows.len().min(first + 999))))
    }
}

#[test]
fn a_source_is_read_once_and_gives_the_model_of_an_array() {
    let rows = blobs(6000);
    for config in
        [Config { epochs: Some(1), ..Config::default() }, Config { method: Method::Pca, ..Config::default() }]
    {
        let source = OnDisk(Rows::from(rows.view()).into(), 0.into());
        let model = fit_source(&source, Guidance::default(), &config, &Context::default()).unwrap();
        assert!(
            model.to_bytes() == fit(&rows, &config).to_bytes()
                && model.report().unwrap().sampled_rows.is_none()
        );
        assert_eq!(source.1.into_inner(), 1);
    }
}

#[test]
fn a_small_budget_samples_says_so_and_keeps_the_few_labels() {
    let (rows, mut labels) = (blobs(90_000), vec![None; 90_000]);
    let config = Config { method: Method::Ae, epochs: Some(2), classify: true, ..Config::default() };
    let truth = groups(90_000, 3);
    (0..9).for_each(|label| labels[10_000 * label + 7] = truth[10_000 * label + 7].clone());
    let (source, guidance) =
        (Dataset::from(Rows::from(rows.view())), Guidance { labels: Some(&labels), graph: None });
    let model = fit_source(&source, guidance, &config, &Context::default().with_memory(8 << 20)).unwrap();
    let report = model.report().unwrap();
    assert!(
        (5000..20_000).contains(&report.sampled_rows.unwrap())
            && report.warnings[0].contains("of the 90000 rows")
    );
    assert_eq!(report.held_out.unwrap().labels, 9);
    let (found, classes) = (model.compute(rows.view(), &[Output::Label]).unwrap(), model.classes().unwrap());
    let right =
        found.iter().zip(&truth).filter(|(found, label)| Some(&classes[**found as usize]) == label.as_ref());
    assert!(right.count() > 89_000);
}

#[test]
fn auto_samples_one_row_past_its_limit() {
    let config = Config { effort: Effort::Fast, batch_size: Some(4), ..Config::default() };
    let sampled = |rows| fit(&uniform(1, rows, 2), &config).report().unwrap().sampled_rows;
    assert_eq!([100_000, 100_001].map(sampled), [None, Some(100_000)]);
}
