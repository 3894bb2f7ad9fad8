//! Lloyd's algorithm.

use tangentia_compute::{Buffer, Matrix, Random};

use crate::graph::Exhaustive;
use crate::prepare::Prepared;
use crate::{Context, Meter, Result};

/// `count` centres that follow the density of the rows: a few rounds from randomly chosen rows.
pub(crate) fn quick_centres(
    points: &Matrix,
    count: usize,
    rounds: usize,
    random: Random,
    context: &Context,
) -> Result<Matrix> {
    let meter = context.stage("k-means", rounds * points.rows());
    let mut centres = points.select(random.spread(count, points.rows()).into_iter());
    let queries = Prepared::Dense(points.clone());
    for _ in 0..rounds {
        let groups = assign(&Prepared::Dense(centres.clone()), &queries, &meter)?;
        move_to_means(&mut centres, points, &groups);
    }
    Ok(centres)
}

/// The nearest centre of each row.
pub(crate) fn assign(centres: &Prepared, points: &Prepared, meter: &Meter) -> Result<Vec<u32>> {
    Exhaustive::new(centres)
        .search(points, 1, meter, |_, list| list.drain().next().map_or(0, |(_, centre)| centre))
}

/// Sets each centre to the mean of its rows. A centre with no rows stays.
pub(crate) fn move_to_means(centres: &mut Matrix, points: &Matrix, groups: &[u32]) {
    let (mut sums, mut sizes) =
        (Matrix::<f64>::zeros(centres.rows(), centres.columns()), vec![0usize; centres.rows()]);
    for (point, &group) in points.iter_rows().zip(groups) {
        sizes[group as usize] += 1;
        sums.row_mut(group as usize).iter_mut().zip(point).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    for ((centre, sums), size) in
        centres.iter_rows_mut().zip(sums.iter_rows()).zip(sizes).filter(|(_, size)| *size > 0)
    {
        centre.iter_mut().zip(sums).for_each(|(cell, sum)| *cell = (sum / size as f64) as f32);
    }
}
