//! The options of every command that reads data.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::Format;

/// How to read data. The default settles all that a file itself leaves no doubt about.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Reading data", about = None))]
pub struct ReadOptions {
    /// The column, array or obs field that holds the labels
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub labels: Option<String>,
    /// A file with one label a row, or with the columns id and label
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub labels_file: Option<PathBuf>,
    /// The column that names each row; it is copied to the output
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub id: Option<String>,
    /// More columns to copy to the output
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B"))]
    pub carry: Vec<String>,
    /// The features: headers, numbers from 1, or ranges such as 2-9 [default: every numeric column]
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B"))]
    pub columns: Vec<String>,
    /// Columns that are not features
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B"))]
    pub drop: Vec<String>,
    /// Columns to code as one 0/1 feature for each value; "all" means every text column
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B|all"))]
    pub categorical: Vec<String>,
    /// The array in an .npz, .mat, .h5 or .h5ad file, or the sheet of a workbook
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATH"))]
    pub key: Option<String>,
    /// Rows are images of this size; image files are resized to it
    #[cfg_attr(feature = "clap", arg(long, value_name = "HxW[xC]"))]
    pub image_shape: Option<ImageSize>,
    /// The order of the pixels in a row [default: C, but F in a .mat file]
    #[cfg_attr(feature = "clap", arg(long, value_name = "ORDER", ignore_case = true))]
    pub image_order: Option<ImageOrder>,
    /// The format [default: from the file's content]
    #[cfg_attr(feature = "clap", arg(long, ignore_case = true))]
    pub format: Option<Format>,
    /// What separates the cells of a text file: one character, "tab" or "space"
    #[cfg_attr(feature = "clap", arg(long, value_name = "CHAR"))]
    pub delimiter: Option<String>,
    /// The decimal mark of a text file
    #[cfg_attr(feature = "clap", arg(long, value_name = "MARK"))]
    pub decimal: Option<Decimal>,
    /// The encoding of a text file, such as utf-8 or windows-1252
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// Whether the first row holds the columns' names
    #[cfg_attr(feature = "clap", arg(long, value_name = "yes|no"))]
    #[cfg_attr(feature = "clap", arg(value_parser = clap::builder::BoolishValueParser::new()))]
    #[cfg_attr(feature = "clap", arg(hide_possible_values = true))]
    pub header: Option<bool>,
    /// The line that holds the names; lines above it, and rows of units under it, are skipped
    #[cfg_attr(feature = "clap", arg(long, value_name = "LINE", conflicts_with = "header"))]
    pub header_line: Option<usize>,
    /// Lines to skip at the top of a table
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t, hide_default_value = true))]
    pub skip_lines: usize,
    /// What to do with a row that starts with "Total"
    #[cfg_attr(feature = "clap", arg(long, value_name = "ACTION"))]
    pub total_row: Option<TotalRow>,
    /// The file has one column for each sample
    #[cfg_attr(feature = "clap", arg(long))]
    pub transpose: bool,
    /// A file with the columns' names, one a line
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub column_names: Option<PathBuf>,
    /// The index of the first feature in an svmlight file
    #[cfg_attr(feature = "clap", arg(long, value_name = "0|1"))]
    #[cfg_attr(feature = "clap", arg(value_parser = clap::value_parser!(u32).range(0..=1)))]
    pub first_index: Option<u32>,
    /// What to do with a missing cell [default: fill]
    #[cfg_attr(feature = "clap", arg(long, value_name = "ACTION"))]
    pub missing: Option<Missing>,
    /// What marks a missing cell, besides an empty one [default: NA, NaN, ?, N/A, null and the like]
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", value_delimiter = ','))]
    #[cfg_attr(feature = "clap", arg(allow_hyphen_values = true))]
    pub missing_values: Option<Vec<String>>,
    /// What to do when the data lacks one of a model's columns [default: error]
    #[cfg_attr(feature = "clap", arg(long, value_name = "ACTION"))]
    pub missing_columns: Option<Missing>,
    /// Leave out image files that cannot be read, and list them
    #[cfg_attr(feature = "clap", arg(long))]
    pub skip_unreadable: bool,
}

impl ReadOptions {
    /// The files that will be read beside the data.
    pub fn input_files(&self) -> Vec<&Path> {
        self.labels_file.iter().chain(&self.column_names).map(PathBuf::as_path).collect()
    }
}

/// What to do about a missing cell or column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Missing {
    /// Fill it from the training data
    Fill,
    /// Stop
    Error,
}

/// The mark between the whole part of a number and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Decimal {
    /// 1,234.5
    #[cfg_attr(feature = "clap", value(alias = "."))]
    Point,
    /// 1.234,5
    #[cfg_attr(feature = "clap", value(alias = ","))]
    Comma,
}

/// What to do with a row that starts with "Total".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum TotalRow {
    /// It sums up other rows: leave it out
    Skip,
    /// It is data
    Keep,
}

/// The order of the pixels in a row of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum ImageOrder {
    /// Line after line, as in NumPy
    #[cfg_attr(feature = "clap", value(name = "C"))]
    C,
    /// Column after column, as in MATLAB
    #[cfg_attr(feature = "clap", value(name = "F"))]
    F,
    /// Channel after channel, as in PyTorch
    Planes,
}

/// An image size, written `28x28` or `32x32x3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageSize {
    /// Pixels from top to bottom.
    pub height: usize,
    /// Pixels from left to right.
    pub width: usize,
    /// Values in a pixel; without it, as many as the data has.
    pub channels: Option<usize>,
}

impl FromStr for ImageSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |side: &str| side.trim().parse::<u16>().ok().filter(|&side| side > 0).map(usize::from);
        match text.split(['x', 'X', '×', ',']).map(side).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[height, width]) => Ok(Self { height, width, channels: None }),
            Some(&[height, width, channels]) => Ok(Self { height, width, channels: Some(channels) }),
            _ => Err("write the height and the width, then any channels: 28x28 or 32x32x3".to_owned()),
        }
    }
}
