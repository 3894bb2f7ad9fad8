//! Picks a scaling from the statistics of the columns alone.

use super::scaler::{Scaler, Steps};
use super::survey::{Column, Survey};
use crate::{Config, Features, Method, Metric, Scale, Schema};

/// All that the options say about preparing the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Preparation {
    pub scale: Scale,
    /// Whether `Scale::Auto` should give rows unit length where it would not treat them as counts.
    unit_rows: bool,
    /// Whether dense columns may be moved to a mean of zero, which protects those far from it from rounding.
    /// Not where zero means something: to an angle, to a sigmoid's range or to a non-negative factor.
    centres: bool,
    /// Whether they may be under a common scale that has no range to keep.
    centres_unbounded: bool,
}

impl Preparation {
    pub fn for_graph(config: &Config) -> Self {
        let by_angle = config.metric == Metric::Cosine;
        Self { scale: config.scale, unit_rows: by_angle, centres: !by_angle, centres_unbounded: !by_angle }
    }

    pub fn for_method(config: &Config) -> Self {
        let (graph, is_factored) = (Self::for_graph(config), config.method == Method::Gnmf);
        match config.features {
            Features::Patches => {
                Self { scale: Scale::Common, unit_rows: false, centres: false, centres_unbounded: false }
            }
            Features::Raw if is_factored => {
                Self { unit_rows: true, centres: false, centres_unbounded: false, ..graph }
            }
            Features::Raw => Self { centres: graph.centres && !config.method.is_stacked(), ..graph },
        }
    }
}

/// From this many columns on, they are taken to be measurements of one kind unless their spreads deny it.
const WIDE: usize = 50;
/// Documents have fewer counts than this in a row; sequencing has more.
const DEEP_ROW_TOTAL: f64 = 1000.0;

/// The preparation, and a sentence on what it does and why.
pub(super) fn scaler(survey: &Survey, schema: &Schema, preparation: Preparation) -> (Scaler, String) {
    let traits = Traits::of(survey, schema);
    let (scale, reason) = match preparation.scale {
        Scale::Auto => traits.best_scale(preparation.unit_rows),
        asked => (asked, "as asked"),
    };
    let steps = Steps {
        equal_totals: scale == Scale::Log && traits.counts,
        log: matches!(scale, Scale::Log | Scale::Tfidf),
        unit_rows: matches!(scale, Scale::Tfidf | Scale::L2),
    };
    let columns = &survey.columns;
    let centres =
        preparation.centres || preparation.centres_unbounded && scale == Scale::Common && !traits.bounded;
    let (mut offset, mut factor) = (Vec::new(), Vec::new());
    for (column, one_hot) in columns.iter().zip(schema.one_hot_features()) {
        let is_dense = 2 * column.nonzero > survey.rows as u64;
        let centre = if is_dense && centres { column.mean } else { 0.0 };
        let range = f64::from(column.high) - f64::from(column.low);
        // Rounding in a constant column must not grow into a signal.
        let magnitude = column.mean.abs().max(1.0);
        let (origin, unit) = match scale {
            Scale::Standard if column.is_constant() => (column.mean, magnitude),
            // Two categories then lie as far apart as two values of a typical numeric column.
            Scale::Standard if one_hot => (centre, 1.0),
            Scale::Standard if traits.sparse => (centre, column.deviation),
            Scale::Standard => (column.mean, column.deviation),
            Scale::Minmax => (column.low.into(), if column.is_constant() { magnitude } else { range }),
            Scale::Common if column.is_constant() && centres => {
                (centre, traits.common_unit.max(column.mean.abs()))
            }
            Scale::Common => (centre, traits.common_unit),
            Scale::Tfidf => {
                (0.0, 1.0 / (1.0 + ((1 + survey.rows) as f64 / (1 + column.nonzero) as f64).ln()))
            }
            Scale::Log | Scale::L2 => (0.0, 1.0),
            Scale::None | Scale::Auto => (centre, 1.0),
        };
        offset.push(origin as f32);
        factor.push((1.0 / unit).clamp(1e-37, 1e37) as f32);
    }
    let range = match () {
        () if traits.low >= 0.0 && (steps.log || steps.unit_rows) => [0.0, f32::INFINITY],
        () if traits.bounded && !steps.log && !steps.unit_rows => [traits.low, traits.high],
        () => Scaler::UNBOUNDED,
    };
    let fill = columns.iter().map(|column| column.mean as f32).collect();
    let scaler = Scaler::new(steps, [fill, offset, factor], traits.row_total as f32, 1.0, range);
    (scaler, format!("{scale}: {} ({reason})", describe(scale, steps)))
}

fn describe(scale: Scale, steps: Steps) -> &'static str {
    match scale {
        Scale::None | Scale::Auto => "values as they are",
        Scale::Common => "one scale for all columns",
        Scale::Standard => "each column by its own deviation",
        Scale::Minmax => "each column to the range 0 to 1",
        Scale::Log if steps.equal_totals => "rows to equal totals, then log(1 + x)",
        Scale::Log => "log(1 + x)",
        Scale::Tfidf => "log(1 + count) by inverse row frequency, then rows to unit length",
        Scale::L2 => "rows to unit length",
    }
}

/// What an expert would notice about the data.
struct Traits {
    low: f32,
    high: f32,
    row_total: f64,
    common_unit: f64,
    sparse: bool,
    /// Many columns reach one limit, as pixels do.
    bounded: bool,
    counts: bool,
    one_unit: bool,
}

impl Traits {
    fn of(survey: &Survey, schema: &Schema) -> Self {
        let varying: Vec<&Column> = survey.columns.iter().filter(|column| !column.is_constant()).collect();
        let low = survey.columns.iter().map(|column| column.low).fold(f32::INFINITY, f32::min);
        let high = survey.columns.iter().map(|column| column.high).fold(f32::NEG_INFINITY, f32::max);
        let mut spreads: Vec<f64> = varying.iter().map(|column| column.deviation).collect();
        let falling = spreads.windows(2).filter(|pair| pair[1] <= 1.05 * pair[0]).count();
        // Among some of the rows, or many components, neighbours swap places but the trend stays.
        let halved =
            (0..spreads.len() / 2).filter(|&column| spreads[2 * column + 1] < spreads[column]).count();
        spreads.sort_by(f64::total_cmp);
        let spread = |quantile: f64| spreads[((spreads.len() - 1) as f64 * quantile).round() as usize];
        let (width, density) = (varying.len(), survey.density());
        let (wide, categories) = (width >= WIDE, schema.one_hot_features().contains(&true));
        let row_total: f64 = survey.columns.iter().map(|column| column.mean).sum();

        let range = f64::from(high) - f64::from(low);
        let reaches_top = |column: &&&Column| f64::from(column.high) - f64::from(column.low) >= 0.8 * range;
        let shares_limit = (0.0..high / 2.0).contains(&low)
            && width >= 8
            && 2 * varying.iter().filter(reaches_top).count() > width;
        let bounded = schema.image.is_some() || shares_limit;
        // Words that a row has or lacks are counts too, though they share the limit 1.
        let rare_marks = high == 1.0 && density < 0.03;
        let skewed =
            density < 0.5 || f64::from(high) > 100.0 * row_total / width as f64 && width >= 10 * WIDE;
        // Flags beside an income are whole and mostly zero too, but no word makes up half of all text.
        let is_spread = survey.columns.iter().all(|column| column.mean < row_total / 2.0);
        let counts = survey.whole_numbers
            && is_spread
            && low >= 0.0
            && wide
            && !categories
            && schema.image.is_none()
            && skewed
            && (rare_marks || !shares_limit);

        let centred = varying.iter().filter(|column| column.mean.abs() < 0.6 * column.deviation).count();
        let is_falling = 10 * falling >= 9 * (width - 1) || width >= 24 && 10 * halved >= 9 * (width / 2);
        let principal_scores =
            width >= 8 && 10 * centred >= 8 * width && is_falling && spread(1.0) < 1000.0 * spread(0.5);
        let alike = match () {
            () if wide && density < 0.5 => spread(1.0) <= 300.0 * spread(0.5),
            () if wide => spread(1.0) <= 25.0 * spread(0.5) && spread(0.9) <= 10.0 * spread(0.1),
            () => spread(1.0) <= 3.0 * spread(0.0),
        };
        let typical = (spreads.iter().map(|spread| spread * spread).sum::<f64>() / width as f64).sqrt();
        Self {
            low,
            high,
            row_total,
            common_unit: if bounded { f64::from(high.abs().max(low.abs())) } else { typical },
            sparse: density < super::SPARSE_BELOW,
            bounded,
            counts,
            one_unit: !categories && (alike || principal_scores),
        }
    }

    fn best_scale(&self, unit_rows: bool) -> (Scale, &'static str) {
        match () {
            () if self.counts && self.row_total >= DEEP_ROW_TOTAL => {
                (Scale::Log, "the values are counts, many to a row")
            }
            () if self.counts => (Scale::Tfidf, "the values are counts, few to a row"),
            () if unit_rows => (Scale::L2, "the method or the metric goes by angles"),
            () if self.bounded => (Scale::Common, "the columns share one range"),
            () if self.one_unit => (Scale::Common, "the columns seem to share one unit"),
            () => (Scale::Standard, "the columns seem to have different units"),
        }
    }
}
