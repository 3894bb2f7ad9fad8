//! Cancelling, sharing and limits.

use std::sync::{Arc, Mutex};

use tangentia::{Config, Context, Error, Progress, Rows, Values};

use crate::common::*;

/// Cancels when the stage with a given number starts, and lists the stages that started.
struct CancelAt(usize, Context, Mutex<Vec<String>>);

impl Progress for CancelAt {
    fn update(&self, stage: &str, done: u64, total: u64) {
        assert!(done <= total, "{stage}");
        if done == 0 {
            let mut stages = self.2.lock().unwrap();
            if stages.len() == self.0 {
                self.1.cancel();
            }
            stages.push(stage.to_owned());
        }
    }
}

#[test]
fn a_cancelled_fit_stops_within_its_stage() {
    let rows = blobs(600);
    let run = |stage| {
        let context = Context::default();
        let observer = Arc::new(CancelAt(stage, context.clone(), Mutex::default()));
        let result = tangentia::fit(rows.view(), &brief(), &context.with_progress(observer.clone()));
        (result, observer.2.lock().unwrap().len())
    };
    let (finished, stages) = run(usize::MAX);
    assert!(finished.is_ok() && stages >= 7);
    (0..stages).for_each(|stage| {
        assert!(matches!(run(stage), (Err(Error::Cancelled), started) if started == stage + 1), "{stage}")
    });
}

#[test]
fn fits_in_two_threads_do_not_disturb_each_other() {
    let (rows, context) = (blobs(600), Context::default());
    let bytes = |seed| tangentia::fit(rows.view(), &Config { seed, ..brief() }, &context).unwrap().to_bytes();
    let together = std::thread::scope(|scope| {
        [1, 2].map(|seed| scope.spawn(move || bytes(seed))).map(|fit| fit.join().unwrap())
    });
    assert!(together == [1, 2].map(bytes));
}

#[test]
fn a_job_that_cannot_fit_is_refused_with_the_estimate() {
    let error =
        refusal(tangentia::fit(blobs(5000).view(), &brief(), &Context::default().with_memory(1 << 20)));
    assert!(error.contains("needs about") && error.contains("--memory allows 1.0 MB"), "{error}");
    let values = Values::Sparse {
        offsets: vec![0, 1, 2].into(),
        columns: vec![0, 1].into(),
        values: vec![1.0; 2].into(),
    };
    let error = refusal(tangentia::fit(Rows::new(1 << 32, values).unwrap(), &brief(), &Context::default()));
    assert!(error.contains("GB of memory"), "{error}");
}

#[test]
fn a_very_wide_sparse_matrix_stays_sparse() {
    // Dense, these 20,000 by 50,000 cells would take 4 GB.
    let (mut offsets, mut columns) = (vec![0], Vec::new());
    for row in 0..20_000 {
        let random = tangentia_compute::Random::new(1).child(row);
        let word = |token: usize| {
            1000 * token
                + if token.is_multiple_of(2) {
                    5 * (row / 5000) + random.below(token, 5)
                } else {
                    random.below(token, 1000)
                }
        };
        columns.extend((0..50).map(|token| word(token) as u32));
        offsets.push(columns.len());
    }
    let values = Values::Sparse {
        offsets: offsets.into(),
        values: vec![1.0; columns.len()].into(),
        columns: columns.into(),
    };
    let rows = Rows::new(50_000, values).unwrap();
    let model = tangentia::fit(&rows, &brief(), &Context::default().with_memory(1 << 30)).unwrap();
    let (part, labels) = (rows.slice(4900..5100), groups(200, 2));
    let scores = tangentia::evaluate(
        &model,
        tangentia::Labelled { rows: &part, labels: Some(&labels) },
        None,
        &Context::default(),
    );
    assert_eq!(scores.unwrap().code.knn_accuracy, Some(1.0));
}
