//! Clusters, novelty and updates.

use tangentia::ndarray::{Array2, Axis, concatenate, s};
use tangentia::*;

use crate::common::{fit, *};
use crate::supervised::table;

fn column(model: &Model, rows: &Array2<f32>, output: Output) -> Vec<f32> {
    model.compute(rows.view(), &[output]).unwrap().into_iter().collect()
}

fn flagged(model: &Model, rows: &Array2<f32>) -> f32 {
    column(model, rows, Output::IsNovel).iter().sum::<f32>() / rows.nrows() as f32
}

/// Groups of these sizes in 12 columns, and the group of each row.
fn unequal(seed: u64, sizes: &[usize]) -> (Array2<f32>, Vec<f32>) {
    let groups: Vec<usize> =
        sizes.iter().enumerate().flat_map(|(group, &size)| std::iter::repeat_n(group, size)).collect();
    let centres =
        Array2::from_shape_fn(
            (groups.len(), 12),
            |(i, j)| if j % sizes.len() == groups[i] { 7.0 } else { 0.0 },
        );
    (gaussian(seed, groups.len(), 12) + centres, groups.into_iter().map(|group| group as f32).collect())
}

#[test]
fn clusters_of_unequal_size_are_found_counted_numbered_by_size_and_given_to_new_rows() {
    let ((rows, _), (new, groups)) = (unequal(1, &[500, 200, 60, 25]), unequal(2, &[20; 4]));
    let cases = [(Method::Auto, None, 0), (Method::Auto, Some(2), 1), (Method::Pca, None, 2)];
    for ((method, dims, seed), clusters) in
        cases.into_iter().flat_map(|case| [(case, Clusters::Count(4)), (case, Clusters::Auto)])
    {
        let model = fit(&rows, &Config { method, dims, seed, clusters: Some(clusters), ..Config::default() });
        assert_eq!(model.report().unwrap().cluster_sizes, [500, 200, 60, 25]);
        assert_eq!(column(&Model::from_bytes(&model.to_bytes()).unwrap(), &new, Output::Cluster), groups);
    }
}

#[test]
fn clusters_follow_curves_that_k_means_would_cut() {
    let noise = gaussian(3, 800, 2);
    let rings = Array2::from_shape_fn((800, 2), |(i, j)| {
        (1 + i / 400) as f32 * (i as f32 + j as f32 * 1.571).sin() + 0.05 * noise[[i, j]]
    });
    for seed in 0..4 {
        let model = fit(&rings, &Config { clusters: Some(Clusters::Count(2)), seed, ..Config::default() });
        let found = column(&model, &rings, Output::Cluster).into_iter().map(|cluster| cluster as u8);
        assert_eq!(Agreement::of(found.zip((0..800).map(|row| row / 400))).unwrap().accuracy, 1.0, "{seed}");
    }
}

#[test]
fn any_count_of_clusters_up_to_the_rows_works_and_more_is_refused() {
    let with = |rows, clusters| try_fit(&blobs(rows), &Config { clusters: Some(clusters), ..brief() });
    for (rows, count) in [(2, 2), (5, 5), (30, 1), (30, 29)] {
        assert_eq!(with(rows, Clusters::Count(count)).unwrap().clusters(), Some(count));
    }
    assert_eq!(with(3, Clusters::Auto).unwrap().clusters(), Some(1));
    assert!(refusal(with(30, Clusters::Count(31))).contains("--clusters 31 needs at least as many rows"));
    assert!(
        refusal(fit(&blobs(30), &brief()).compute(blobs(3).view(), &[Output::Cluster]))
            .contains("--clusters")
    );
}

#[test]
fn rows_scaled_by_ten_are_novel_though_the_encoder_saturates_and_few_normal_ones_are() {
    let (rows, fresh) = (uniform(1, 2000, 32), uniform(2, 4000, 32));
    for method in [Method::Auto, Method::Cae, Method::Pca, Method::Gnmf] {
        let scale = if method == Method::Gnmf { Scale::None } else { Scale::Auto };
        let model = Model::from_bytes(&fit(&rows, &Config { method, scale, ..Config::default() }).to_bytes())
            .unwrap();
        assert_eq!(flagged(&model, &(&fresh * 10.0)), 1.0, "{method}");
        assert!((0.001..0.025).contains(&flagged(&model, &fresh)), "{method}: {}", flagged(&model, &fresh));
    }
}

#[test]
fn few_wide_rows_do_not_make_every_new_row_novel() {
    for method in [Method::Auto, Method::Pca] {
        let share = flagged(
            &fit(&gaussian(1, 300, 600), &Config { method, ..Config::default() }),
            &gaussian(2, 1000, 600),
        );
        assert!(share < 0.06, "{method}: {share}");
    }
}

#[test]
fn a_row_that_differs_only_outside_the_components_is_novel() {
    let mut rows = gaussian(1, 1000, 12);
    rows.slice_mut(s![.., 4..]).mapv_inplace(|value| 0.01 * value);
    let mut odd = rows.slice(s![..50, ..]).to_owned();
    odd.column_mut(9).fill(5.0);
    let model =
        fit(&rows, &Config { components: Some(4), dims: Some(4), scale: Scale::None, ..Config::default() });
    assert!(
        largest(&(model.embed(odd.view()).unwrap() - model.embed(rows.slice(s![..50, ..])).unwrap())) < 0.1
    );
    assert_eq!(flagged(&model, &odd), 1.0);
}

fn median_move(before: &Array2<f32>, after: &Array2<f32>) -> f32 {
    let mut moves = (after - before).mapv(|gap| gap * gap).sum_axis(Axis(1)).to_vec();
    moves.sort_by(f32::total_cmp);
    moves[moves.len() / 2].sqrt() / width(before)
}

#[test]
fn an_update_sets_a_fourth_blob_apart_and_leaves_the_old_ones_in_place() {
    let (old, fourth) = (blobs(600), |seed| gaussian(seed, 200, 10) + 8.0);
    for dims in [None, Some(2)] {
        let model = fit(&old, &Config { dims, clusters: Some(Clusters::Count(3)), ..Config::default() });
        let updated = update(&model, &table(&fourth(5)), &Context::default()).unwrap();
        let moved = median_move(&model.map(old.view()).unwrap(), &updated.map(old.view()).unwrap());
        let reported = updated.report().unwrap().drift.unwrap().median as f32;
        assert!(moved < 0.01 && (0.25..4.0).contains(&(reported / moved)), "{moved}, reported as {reported}");
        assert_eq!(column(&updated, &old, Output::Cluster), column(&model, &old, Output::Cluster));
        assert_eq!(map_accuracy(&updated, &concatenate![Axis(0), old, fourth(6)], &groups(800, 4)), 1.0);
        assert_eq!(flagged(&model, &fourth(6)), 1.0);
        assert!(flagged(&updated, &fourth(6)) < 0.1 && flagged(&updated, &old) < 0.05);
    }
}

#[test]
fn an_update_learns_a_group_that_lies_outside_the_components() {
    let mut old = blobs(600);
    old.column_mut(9).mapv_inplace(|value| 0.001 * value);
    let mut new = old.slice(s![..200, ..]).to_owned();
    new.column_mut(9).fill(12.0);
    let model = fit(&old, &Config { components: Some(8), scale: Scale::None, ..Config::default() });
    let updated = update(&model, &table(&new), &Context::default()).unwrap();
    assert!(map_accuracy(&updated, &concatenate![Axis(0), old, new], &groups(800, 4)) > 0.99);
}

#[test]
fn thirty_updates_keep_the_drift_bounded() {
    let (old, config) = (blobs(600), Config { effort: Effort::Fast, ..Config::default() });
    let first = fit(&old, &config);
    let last = (0..30).fold(first.clone(), |model, round| {
        let new = gaussian(10 + round, 60, 10) + if round % 2 == 0 { 8.0 } else { -8.0 };
        update(&model, &table(&new), &Context::default()).unwrap()
    });
    let moved = median_move(&first.map(old.view()).unwrap(), &last.map(old.view()).unwrap());
    assert!(moved < 0.05, "{moved}");
    assert!(
        map_accuracy(&last, &old, &groups(600, 3)) == 1.0
            && last.to_bytes().len() < 2 * first.to_bytes().len()
    );
}

#[test]
fn an_update_takes_one_row_and_refuses_what_it_cannot_use() {
    let (rows, context) = (blobs(60), Context::default());
    let model = fit(&rows, &Config { effort: Effort::Fast, ..Config::default() });
    assert_finite(&update(&model, &table(&gaussian(2, 1, 10)), &context).unwrap(), &rows);
    assert!(refusal(update(&model, &table(&gaussian(2, 5, 9)), &context)).contains("rows of 10 columns"));
    let pca = fit(&rows, &Config { method: Method::Pca, ..Config::default() });
    assert!(refusal(update(&pca, &table(&rows), &context)).contains("--method auto"));
}
