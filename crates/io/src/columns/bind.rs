//! Matches the columns of a file to a schema: by name, or by position where either has no names.

use std::collections::{HashMap, HashSet};

use tangentia::{Result, Schema};

use super::names::Names;
use super::{Origin, origins};
use crate::batch::Selection;
use crate::source::{Job, Kind, Purpose, Source};
use crate::summary::{count, list};
use crate::{ColumnRole, Missing, ReadSummary, Role, refuse};

/// A summary names the numeric features of files up to this width.
const MAX_LISTED_FEATURES: usize = 1000;

/// Where a file holds each thing that a schema needs.
pub struct Plan {
    /// The numeric features, without the one-hot ones.
    pub numbers: Selection,
    /// The column of each categorical feature, unless the file lacks it.
    pub categorical: Vec<Option<usize>>,
    pub labels: Option<usize>,
    pub id: Option<usize>,
    pub carry: Vec<usize>,
}

pub fn bind(source: &Source, schema: &Schema, job: Job, summary: &mut ReadSummary) -> Result<Plan> {
    let (options, names, layout) = (job.options, Names::of(source), &schema.layout);
    let one = |option, value: &Option<String>| value.as_ref().map(|word| names.one(option, word)).transpose();
    let (labels, id) = (one("--labels", &options.labels)?, one("--id", &options.id)?);
    let carry = names.many("--carry", &options.carry)?;

    let is_plain = layout.columns.is_empty() && source.width == schema.width && source.kinds.is_empty();
    let is_named = schema.names.is_some() && source.names.is_some();
    let mut found = HashMap::new();
    let (numbers, categorical) = if is_plain && !is_named && labels.is_none_or(|c| c >= source.width) {
        (by_pixels(source, schema, (0..schema.width).map(Some))?, Vec::new())
    } else {
        let origins = origins(schema);
        let columns = if is_named {
            by_name(source, &names, schema, &origins, job, summary)?
        } else {
            if schema.names.is_some() != source.names.is_some() {
                summary.note("columns are matched by position, since only one side has names".to_owned());
            }
            let mut aside: HashSet<_> = names.many("--drop", &options.drop)?.into_iter().collect();
            aside.extend(labels.into_iter().chain(id));
            let chosen = names.many("--columns", &options.columns)?;
            by_position(source, schema, &origins, &aside, &carry, &chosen)?
        };
        let (mut numbers, mut categorical) = (Vec::new(), Vec::new());
        for (origin, column) in origins.iter().zip(columns) {
            if origin.is_feature() && column.is_some() && column == labels {
                let name = source.name(labels.unwrap_or_default());
                refuse!("--labels names {name}, which the model uses as a feature; fit again with --labels");
            }
            match origin {
                Origin::Number(_) => numbers.push(column),
                Origin::Listed(listed) if origin.is_feature() => {
                    categorical.push(column);
                    found.insert(listed.name.as_str(), column);
                }
                Origin::Listed(listed) => _ = found.insert(listed.name.as_str(), column),
            }
        }
        (by_pixels(source, schema, numbers.into_iter())?, categorical)
    };

    let recall = |name: &String| found.get(name.as_str()).copied().flatten().or_else(|| names.find(name));
    let settle = |asked: Option<usize>, remembered: &Option<String>, purpose| {
        asked.or_else(|| remembered.as_ref().and_then(recall)).or_else(|| source.field_for(purpose))
    };
    let id = settle(id, &layout.id, Purpose::Id);
    let mut carry = if carry.is_empty() { layout.carry.iter().filter_map(recall).collect() } else { carry };
    carry.retain(|&column| Some(column) != id);
    let plan =
        Plan { numbers, categorical, labels: settle(labels, &layout.labels, Purpose::Labels), id, carry };
    if summary.files.is_empty() {
        summary.columns = plan.roles(source);
    }
    Ok(plan)
}

/// For each column of the training file, the column of that name.
fn by_name(
    source: &Source,
    names: &Names,
    schema: &Schema,
    origins: &[Origin],
    job: Job,
    summary: &mut ReadSummary,
) -> Result<Vec<Option<usize>>> {
    let name = |origin: &Origin| match origin {
        Origin::Number(feature) => schema.feature_name(*feature),
        Origin::Listed(column) => column.name.clone(),
    };
    let mut columns: Vec<_> = origins.iter().map(|origin| names.exact(&name(origin))).collect();
    let mut taken: HashSet<_> = columns.iter().flatten().copied().collect();
    for (origin, column) in origins.iter().zip(&mut columns) {
        *column = column.or_else(|| names.find(&name(origin)).filter(|&near| taken.insert(near)));
        *column = column.filter(|&column| column < source.width || !origin.is_feature());
    }
    let features = || origins.iter().zip(&columns).filter(|(origin, _)| origin.is_feature());
    let lacking: Vec<_> = features().filter(|(_, found)| found.is_none()).map(|(o, _)| name(o)).collect();
    let (number, which) = (count(lacking.len(), "column"), list(&lacking));
    if lacking.len() == features().count() {
        let present = list(source.names.iter().flatten());
        refuse!(
            "it has none of the training columns ({which}); its own are {present}. Rename them, or match \
             by position with --header no --skip-lines 1"
        );
    } else if !lacking.is_empty() && job.options.missing_columns != Some(Missing::Fill) {
        refuse!("it lacks {number} of the training data: {which}; --missing-columns fill goes on without");
    } else if !lacking.is_empty() {
        summary.warnings.push(format!(
            "{number} not found, and filled from the training data (with zeros in sparse rows): {which}"
        ));
    }
    Ok(columns)
}

/// For each column of the training file, the column in its place. A file has all of those columns, all but
/// the labels, or only the features beside columns that are text or that the options set `aside`.
fn by_position(
    source: &Source,
    schema: &Schema,
    origins: &[Origin],
    aside: &HashSet<usize>,
    carry: &[usize],
    chosen: &[usize],
) -> Result<Vec<Option<usize>>> {
    let is_label = |origin: &Origin| match origin {
        Origin::Listed(column) => Some(&column.name) == schema.layout.labels.as_ref(),
        Origin::Number(_) => false,
    };
    let lay = |has: &dyn Fn(&Origin) -> bool, columns: &[usize]| {
        let mut columns = columns.iter().copied();
        let laid =
            origins.iter().map(|origin| if has(origin) { columns.next().map(Some) } else { Some(None) });
        let laid: Vec<_> = laid.collect::<Option<_>>()?;
        let clashes = |(origin, column): (&Origin, &Option<usize>)| {
            origin.is_feature() && column.is_some_and(|column| aside.contains(&column))
        };
        let fits = columns.all(|spare| source.kind(spare) == &Kind::Empty);
        (fits && !origins.iter().zip(&laid).any(clashes)).then_some(laid)
    };
    let all: Vec<_> = (0..source.width).collect();
    let mut kept = all.clone();
    kept.retain(|column| !aside.contains(column) && !carry.contains(column));
    let mut numeric = kept.clone();
    numeric.retain(|&column| matches!(source.kind(column), Kind::Number | Kind::Empty));
    let mut chosen: Vec<_> =
        chosen.iter().copied().filter(|c| *c < source.width && !aside.contains(c)).collect();
    chosen.sort_unstable();

    let features = |origin: &Origin| origin.is_feature();
    let laid = lay(&features, &chosen)
        .or_else(|| lay(&|_| true, &all))
        .or_else(|| lay(&|origin| !is_label(origin), &all))
        .or_else(|| lay(&features, &kept))
        .or_else(|| lay(&features, &numeric));
    laid.map_or_else(
        || {
            let needed = schema.feature_columns();
            let of =
                if needed == origins.len() { String::new() } else { format!(" among {}", origins.len()) };
            refuse!(
                "it has {} for features, but the training data had {needed}{of}, and there are no names to \
                 match; --labels, --id and --drop set columns aside, and --transpose swaps rows and columns",
                count(kept.len(), "column")
            )
        },
        Ok,
    )
}

/// Selects `columns`, in the schema's order of pixels where both sides are images.
fn by_pixels(
    source: &Source,
    schema: &Schema,
    columns: impl ExactSizeIterator<Item = Option<usize>> + Clone,
) -> Result<Selection> {
    let Some((has, needs)) = source.image.zip(schema.image).filter(|(has, needs)| has != needs) else {
        return Ok(match columns.clone().eq((0..source.width).map(Some)) {
            true => Selection::all(source.width),
            false => Selection::new(source.width, &columns.collect::<Vec<_>>()),
        });
    };
    let [has_size, needed_size] = [has, needs].map(|i| format!("{}x{}x{}", i.height, i.width, i.channels));
    if has_size != needed_size {
        refuse!("its images are {has_size}, but the training images were {needed_size}; resize them");
    }
    let mut columns = vec![None; needs.size()];
    needs.scan().zip(has.scan()).for_each(|(feature, column)| columns[feature] = Some(column));
    Ok(Selection::new(source.width, &columns))
}

impl Plan {
    fn roles(&self, source: &Source) -> Vec<ColumnRole> {
        let lists_features = source.width <= MAX_LISTED_FEATURES && source.image.is_none();
        let role = |column: usize| match column {
            _ if column < source.width && self.numbers.target(column).is_some() => (lists_features
                && !(source.names.is_none() && source.kinds.is_empty()))
            .then_some(Role::Feature),
            _ if self.categorical.contains(&Some(column)) => Some(Role::Categorical),
            _ if self.labels == Some(column) => Some(Role::Labels),
            _ if self.id == Some(column) => Some(Role::Id),
            _ if self.carry.contains(&column) => Some(Role::Carried),
            _ if column >= source.width => Some(Role::Field),
            _ if matches!(source.kind(column), Kind::Text | Kind::Truth) => Some(Role::Text),
            _ => Some(Role::Unused),
        };
        let described = |column| Some(ColumnRole { role: role(column)?, name: source.name(column).into() });
        (0..source.width + source.fields.len()).filter_map(described).collect()
    }
}
