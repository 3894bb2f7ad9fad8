//! What a model remembers of its training file. These types are part of the model format: a field may be
//! added with a default, but none may be renamed or change its meaning.

use serde::{Deserialize, Serialize};

/// What the features of a set of rows are. A model stores it, so that new data is read the same way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schema {
    /// Numbers in a row, after one-hot coding.
    pub width: usize,
    /// One name for each feature, where the data had names.
    pub names: Option<Vec<String>>,
    /// Set where each row is an image.
    pub image: Option<ImageShape>,
    /// How the features came from the training file.
    #[serde(default)]
    pub layout: Layout,
}

/// How a file's columns became features. The default makes each column one feature.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layout {
    /// The columns that are more or less than one number, by rising position. Every position that is not
    /// listed is a numeric feature, and features keep the order of the file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<Column>,
    /// The column or field that held the labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<String>,
    /// The column or field that held the ids.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The columns or fields that were copied to the output.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carry: Vec<String>,
    /// The spellings of a missing cell, where they are not the usual ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_values: Option<Vec<String>>,
    /// The index that an svmlight file gave to the first feature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_index: Option<u32>,
    /// The matrix of an AnnData file, where it was not `X`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The values of black and of white in an image, where they are not 0 and 255.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pixel_range: Option<[f32; 2]>,
}

/// A column of the training file that is not one numeric feature.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// Its place in the file, from 0.
    pub position: usize,
    /// Its header, or `c1`, `c2`, ... where the file had none.
    pub name: String,
    /// For a categorical column, the values that have a 0/1 feature each. Any other column is left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub categories: Option<Vec<String>>,
}

impl Column {
    /// The number of features that the column makes.
    pub fn width(&self) -> usize {
        self.categories.as_ref().map_or(0, Vec::len)
    }
}

/// The size of the image in each row, and the order of its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageShape {
    /// Pixels from top to bottom.
    pub height: usize,
    /// Pixels from left to right.
    pub width: usize,
    /// Values in a pixel.
    pub channels: usize,
    /// How the values follow each other. [`index`](Self::index) applies it.
    #[serde(default)]
    pub order: PixelOrder,
}

/// The order of an image's values within a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PixelOrder {
    /// Line after line, with the channels of a pixel together: NumPy and image files.
    #[default]
    Rows,
    /// Channel after channel, and column after column in each: MATLAB.
    Columns,
    /// Channel after channel, and line after line in each: CIFAR and PyTorch.
    Planes,
}

impl ImageShape {
    /// The number of values in one image.
    pub fn size(&self) -> usize {
        self.height.saturating_mul(self.width).saturating_mul(self.channels)
    }

    /// The feature that holds `channel` of the pixel `y` from the top and `x` from the left.
    pub fn index(&self, y: usize, x: usize, channel: usize) -> usize {
        let [down, across, deeper] = self.strides();
        y * down + x * across + channel * deeper
    }

    /// The features from a value to the one below it, to the one beside it, and to its next channel.
    pub fn strides(&self) -> [usize; 3] {
        match self.order {
            PixelOrder::Rows => [self.width * self.channels, self.channels, 1],
            PixelOrder::Columns => [1, self.height, self.height * self.width],
            PixelOrder::Planes => [self.width, 1, self.height * self.width],
        }
    }

    /// The features in the order of an image file: line after line, with a pixel's channels together.
    pub fn scan(self) -> impl Iterator<Item = usize> {
        (0..self.size()).map(move |value| {
            let pixel = value / self.channels;
            self.index(pixel / self.width, pixel % self.width, value % self.channels)
        })
    }
}

impl Schema {
    /// `width` numbers with no names.
    pub fn unnamed(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// The name of a feature, counted from 0, as messages and output headers spell it. Without names it is
    /// `c` and the number of the feature's column in the training file.
    pub fn feature_name(&self, feature: usize) -> String {
        if let Some(names) = &self.names {
            return names[feature].clone();
        }
        let mut position = feature;
        for (first, column) in self.listed_columns().take_while(|&(first, _)| first <= feature) {
            if let Some(category) = column.categories.as_ref().and_then(|all| all.get(feature - first)) {
                return format!("{}={category}", column.name);
            }
            position = column.position + 1 + feature - first - column.width();
        }
        format!("c{}", position + 1)
    }

    /// Each of [`Layout::columns`], after the number of features that come before it.
    pub fn listed_columns(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.layout.columns.iter().enumerate().scan(0, |one_hot, (listed, column)| {
            let first = column.position - listed + *one_hot;
            *one_hot += column.width();
            Some((first, column))
        })
    }

    /// The number of the training file's columns that make features.
    pub fn feature_columns(&self) -> usize {
        let categorical = self.layout.columns.iter().filter_map(|column| column.categories.as_ref());
        categorical.fold(self.width, |columns, categories| columns + 1 - categories.len())
    }

    /// For each feature, whether it is one of the 0/1 columns that code a category.
    pub fn one_hot_features(&self) -> Vec<bool> {
        let mut one_hot = vec![false; self.width];
        for (first, column) in self.listed_columns() {
            one_hot[first..first + column.width()].fill(true);
        }
        one_hot
    }

    /// Says what is wrong with a schema that contradicts itself, as one from a damaged model may.
    pub fn validate(&self) -> Result<(), String> {
        let (width, columns) = (self.width, &self.layout.columns);
        if let Some(names) = self.names.as_ref().filter(|names| names.len() != width) {
            return Err(format!("{} names for {width} columns", names.len()));
        }
        if let Some(image) = self.image.filter(|image| image.size() != width) {
            let ImageShape { height, width: across, channels, .. } = image;
            return Err(format!("images of {height}x{across}x{channels} in rows of {width} values"));
        }
        let fits = columns.is_sorted_by(|a, b| a.position < b.position)
            && columns.iter().all(|column| column.position < width.saturating_add(columns.len()))
            && self.listed_columns().all(|(first, column)| first + column.width() <= width);
        if !fits {
            return Err(format!("the training file's columns do not make {width} features"));
        }
        match self.layout.pixel_range {
            Some([black, white]) if black >= white => Err(format!("pixels from {black} to {white}")),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(position: usize, categories: Option<&[&str]>) -> Column {
        let categories = categories.map(|all| all.iter().map(|&one| one.to_owned()).collect());
        Column { position, name: format!("c{}", position.wrapping_add(1)), categories }
    }

    #[test]
    fn features_are_named_after_their_columns_in_the_file() {
        let mut schema = Schema::unnamed(4);
        schema.layout.columns = vec![column(0, None), column(2, Some(&["a", "b"])), column(4, None)];
        assert_eq!(schema.validate(), Ok(()));
        let names: Vec<_> = (0..4).map(|feature| schema.feature_name(feature)).collect();
        assert_eq!(names, ["c2", "c3=a", "c3=b", "c4"]);
        assert_eq!(schema.one_hot_features(), [false, true, true, false]);
    }

    #[test]
    fn columns_that_do_not_fit_are_refused() {
        let too_wide = vec![column(1, Some(&["a", "b"]))];
        for columns in [too_wide, vec![column(usize::MAX, None)], vec![column(1, None), column(0, None)]] {
            let schema = Schema { layout: Layout { columns, ..Layout::default() }, ..Schema::unnamed(2) };
            assert!(schema.validate().is_err(), "{schema:?}");
        }
    }

    #[test]
    fn each_pixel_order_is_scanned_line_after_line() {
        let scan = |order| ImageShape { height: 2, width: 2, channels: 2, order }.scan().collect::<Vec<_>>();
        assert_eq!(scan(PixelOrder::Rows), [0, 1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(scan(PixelOrder::Planes), [0, 4, 1, 5, 2, 6, 3, 7]);
        assert_eq!(scan(PixelOrder::Columns), [0, 4, 2, 6, 1, 5, 3, 7]);
    }
}
