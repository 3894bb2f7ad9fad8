//! A model with some rows: how they are named, grouped, coloured and pictured.

use tangentia::geometry::{leading_columns, spread};
use tangentia::{Context, Error, ImageShape, Model, Output, Result, Rows, Schema};
use tangentia_io::Table;
use tangentia_plot::{Classes, Coloring, Picture, Shades};

/// What rows can be grouped or coloured by, besides their columns.
pub(super) const KEYWORDS: [&str; 4] = ["label", "cluster", "predicted", "novelty"];
/// A column with less than this share of the first one's weight leads nothing.
const LEADING_SHARE: f32 = 0.05;

pub(super) struct Subject<'a> {
    pub model: Model,
    pub table: &'a Table,
    pub context: &'a Context,
}

impl<'a> Subject<'a> {
    pub fn new(model: &Model, table: &'a Table, context: &'a Context) -> Self {
        Self { model: model.clone().with_context(context.clone()), table, context }
    }

    pub fn rows(&self) -> &'a Rows<'a> {
        &self.table.data.rows
    }

    pub fn schema(&self) -> &'a Schema {
        &self.table.data.schema
    }

    pub fn ids(&self) -> Option<&'a [String]> {
        self.table.carried.first().filter(|_| self.table.has_id).map(|ids| &ids.values[..])
    }

    pub fn row_name(&self, row: usize) -> String {
        self.ids().map_or_else(|| format!("row {}", row + 1), |ids| ids[row].clone())
    }

    pub fn label(&self, row: usize) -> Option<&'a str> {
        let label = self.table.labels.as_ref()?[row].as_deref();
        label.filter(|&label| self.model.config().unlabeled.as_deref() != Some(label))
    }

    /// The row with this id, or else this number from 1.
    pub fn find_row(&self, word: &str) -> Result<usize> {
        let by_number = word
            .parse::<usize>()
            .ok()
            .and_then(|number| number.checked_sub(1))
            .filter(|&row| row < self.rows().len());
        self.ids().and_then(|ids| ids.iter().position(|id| id == word)).or(by_number).ok_or_else(|| {
            Error::Data(format!(
                "there is no row {word:?}; give an id, or a number from 1 to {}",
                self.rows().len()
            ))
        })
    }

    /// The rows that were named, or else `count` that differ in their label or cluster where they have one.
    pub fn examples(&self, named: &[String], count: usize) -> Result<Vec<usize>> {
        if !named.is_empty() {
            return named.iter().map(|word| self.find_row(word)).collect();
        }
        let grouping = self.usual_coloring()?;
        let classes =
            grouping.as_ref().and_then(Coloring::classes).filter(|classes| !classes.rows.is_empty());
        let Some(classes) = classes else { return Ok(spread(count, self.rows().len())) };
        let groups = classes.largest(count);
        let each = |&group: &usize| {
            spread(count / groups.len(), classes.rows[group].len())
                .into_iter()
                .map(move |row| classes.rows[group][row])
        };
        Ok(groups.iter().flat_map(each).collect())
    }

    /// A row's name with its label.
    pub fn example_name(&self, row: usize) -> String {
        self.label(row).map_or_else(
            || self.row_name(row),
            |label| format!("{}, {} {label}", self.row_name(row), self.label_title()),
        )
    }

    pub fn label_title(&self) -> &str {
        self.schema().layout.labels.as_deref().filter(|name| !KEYWORDS.contains(name)).unwrap_or("label")
    }

    /// By label, or else by cluster, if there is either.
    pub fn usual_coloring(&self) -> Result<Option<Coloring>> {
        let usual = self.keywords().into_iter().find(|name| ["label", "cluster"].contains(name));
        usual.map(|name| self.coloring(name)).transpose()
    }

    /// The keywords that this model and these rows have.
    pub fn keywords(&self) -> Vec<&'static str> {
        let Self { model, table, .. } = self;
        let has = [
            table.labels.is_some(),
            model.clusters().is_some(),
            model.classes().is_some(),
            model.has_novelty(),
        ];
        KEYWORDS.into_iter().zip(has).filter_map(|(name, has)| has.then_some(name)).collect()
    }

    /// By a carried column, one of the keywords or a feature, in that order.
    pub fn coloring(&self, name: &str) -> Result<Coloring> {
        let computed = |output| self.model.compute(self.rows(), &[output]);
        let classes = |title: &str, names: &[String], output| {
            let classes =
                Classes::of(computed(output)?.iter().map(|&class| Some(names[class as usize].as_str())));
            Ok(Coloring { title: title.to_owned(), shades: Shades::Classes(classes) })
        };
        let carried = |column: &tangentia_io::TextColumn| {
            let values =
                column.values.iter().map(|value| Some(value.as_str()).filter(|value| !value.is_empty()));
            Coloring::of_text(&column.name, values)
        };
        if let Some(column) = self.table.carried.iter().find(|column| column.name == name) {
            return Ok(carried(column));
        }
        match (name, find_feature(self.schema(), name).filter(|_| !self.keywords().contains(&name))) {
            ("label", _) if self.table.labels.is_some() => {
                Ok(Coloring::of_text(self.label_title(), (0..self.rows().len()).map(|row| self.label(row))))
            }
            (_, Some(feature)) => Ok(self.feature_colorings(&[feature]).remove(0)),
            ("label", _) => {
                Err(Error::Data("these rows have no labels; name them with --labels or --labels-file".into()))
            }
            ("cluster", _) => {
                let names: Vec<_> =
                    (0..self.model.clusters().unwrap_or(0)).map(|cluster| cluster.to_string()).collect();
                classes(name, &names, Output::Cluster)
            }
            ("predicted", _) => {
                classes("predicted label", self.model.classes().unwrap_or_default(), Output::Label)
            }
            ("novelty", _) => Ok(Coloring {
                title: name.to_owned(),
                shades: Shades::Numbers(computed(Output::Novelty)?.into_iter().collect()),
            }),
            // The reader carried it last, under the file's own spelling.
            _ => self
                .table
                .carried
                .last()
                .map(carried)
                .ok_or_else(|| Error::Data(format!("there is no column {name:?}"))),
        }
    }

    pub fn feature_colorings(&self, features: &[usize]) -> Vec<Coloring> {
        let coloring = |&feature: &usize| Coloring {
            title: column_name(self.schema(), feature),
            shades: Shades::Numbers((0..self.rows().len()).map(|row| self.cell(row, feature)).collect()),
        };
        features.iter().map(coloring).collect()
    }

    /// The title and the classes of what `--by` names.
    pub fn groups(&self, name: &str) -> Result<(String, Classes)> {
        match self.coloring(name)? {
            Coloring { title, shades: Shades::Classes(classes) } if !classes.names.is_empty() => {
                Ok((title, classes))
            }
            // Very many numbers are still classes if the user calls them labels.
            Coloring { title, .. }
                if name == "label" && (0..self.rows().len()).any(|row| self.label(row).is_some()) =>
            {
                Ok((title, Classes::of((0..self.rows().len()).map(|row| self.label(row)))))
            }
            _ => Err(Error::Data(format!(
                "{name} does not sort these rows into groups; use label, cluster or a column of text"
            ))),
        }
    }

    pub fn cell(&self, row: usize, feature: usize) -> f32 {
        match self.rows().row(row) {
            tangentia::Row::Dense(values) => values[feature],
            tangentia::Row::Bytes(values) => values[feature].into(),
            tangentia::Row::Sparse(columns, values) => {
                columns.binary_search(&(feature as u32)).map_or(0.0, |at| values[at])
            }
        }
    }

    /// The shape of the rows, with the values of black and white, if they are images.
    pub fn image(&self) -> Option<(ImageShape, [f32; 2])> {
        Some((self.schema().image?, self.schema().layout.pixel_range.unwrap_or([0.0, 255.0])))
    }

    pub fn picture(&self, values: &[f32]) -> Option<Picture> {
        self.image().map(|(shape, range)| Picture::of_row(values, shape, range))
    }

    pub fn values(&self, row: usize) -> Vec<f32> {
        self.rows().select([row].iter().copied()).to_array().into_iter().collect()
    }

    /// The names of the columns that lead some weights, with those weights.
    pub fn leading<'b>(
        &self,
        weights: impl IntoIterator<Item = &'b f32>,
        count: usize,
    ) -> Vec<(String, f32)> {
        let leading = leading_columns(weights.into_iter().copied().enumerate(), count);
        let strong = leading.iter().filter(|(_, weight)| weight.abs() >= LEADING_SHARE * leading[0].1.abs());
        strong.map(|&(column, weight)| (column_name(self.schema(), column), weight)).collect()
    }
}

/// A pixel with no name goes by its line and column, from 0, and by its channel if there are several.
pub(super) fn column_name(schema: &Schema, feature: usize) -> String {
    let Some(image) = schema.image.filter(|_| schema.names.is_none()) else {
        return schema.feature_name(feature);
    };
    let [down, across, deeper] = image.strides();
    let place = |stride: usize, size: usize| feature / stride % size;
    let (y, x) = (place(down, image.height), place(across, image.width));
    match image.channels {
        1 => format!("pixel_{y}_{x}"),
        channels => format!("pixel_{y}_{x}_{}", place(deeper, channels)),
    }
}

pub(super) fn find_feature(schema: &Schema, name: &str) -> Option<usize> {
    (0..schema.width).find(|&feature| column_name(schema, feature) == name)
}
