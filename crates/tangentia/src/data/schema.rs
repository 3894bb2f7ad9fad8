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
}

impl Schema {
    /// `width` numbers with no names.
    pub fn unnamed(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// The name of a feature, counted from 0, as messages and output headers spell it.
    pub fn feature_name(&self, feature: usize) -> String {
        self.names.as_ref().map_or_else(|| format!("c{}", feature + 1), |names| names[feature].clone())
    }

    /// For each feature, whether it is one of the 0/1 columns that code a category.
    pub fn one_hot_features(&self) -> Vec<bool> {
        vec![false; self.width]
    }

    /// Says what is wrong with a schema that contradicts itself, as one from a damaged model may.
    pub fn validate(&self) -> Result<(), String> {
        match &self.names {
            Some(names) if names.len() != self.width => {
                Err(format!("{} names for {} columns", names.len(), self.width))
            }
            _ => Ok(()),
        }
    }
}
