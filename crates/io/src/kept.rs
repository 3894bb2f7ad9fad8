//! The rows that are kept while data is read: all of them, or every so many.

use tangentia::Result;

use crate::batch::append;
use crate::pipeline::Part;
use crate::{Table, TextColumn};

/// Each time that the kept rows are too many, one in so many stays. Few files repeat with this period.
pub const THINNING: usize = 7;

/// Keeps one value in every `stride`.
pub fn thin<T>(values: &mut Vec<T>, stride: usize) {
    let mut places = 0..;
    values.retain(|_| places.next().is_some_and(|place: usize| place.is_multiple_of(stride)));
    values.shrink_to_fit();
}

/// What has been read, of which the table has every `stride`-th row.
pub struct Kept {
    pub table: Table,
    pub stride: usize,
    pub rows: usize,
    pub bytes: usize,
    /// Of all rows, where they are needed.
    pub labels: Option<Vec<Option<String>>>,
    pub ids: Option<TextColumn>,
    pub extremes: [f32; 2],
}

impl Kept {
    pub fn add(&mut self, part: Part, keeps_labels: bool, keeps_ids: bool) -> Result<()> {
        let (Table { data, labels, carried, .. }, stride) = (&mut self.table, self.stride);
        let skipped = self.rows.next_multiple_of(stride) - self.rows;
        if let Some(more) = part.labels {
            if keeps_labels && stride > 1 {
                let all = self.labels.get_or_insert_default();
                all.resize(self.rows, None);
                all.extend_from_slice(&more);
            }
            let labels = labels.get_or_insert_default();
            labels.resize(data.rows.len(), None);
            labels.extend(more.into_iter().skip(skipped).step_by(stride));
        }
        if let Some((ids, more)) = self.ids.as_mut().zip(part.carried.first()).filter(|_| keeps_ids) {
            ids.values.extend_from_slice(&more.values);
        }
        for (index, more) in part.carried.into_iter().enumerate() {
            if index == carried.len() {
                carried.push(TextColumn { name: more.name, values: Vec::new() });
            }
            carried[index].values.extend(more.values.into_iter().skip(skipped).step_by(stride));
        }
        (self.rows, self.bytes) = (self.rows + part.numbers.len(), self.bytes + part.numbers.bytes());
        let chosen = (skipped..part.numbers.len()).step_by(stride);
        append(&mut data.rows, if stride > 1 { part.numbers.select(chosen) } else { part.numbers })
    }

    pub fn thin(&mut self, keeps_labels: bool, keeps_ids: bool) {
        let Table { data, labels, carried, .. } = &mut self.table;
        if self.stride == 1 {
            self.labels = labels.clone().filter(|_| keeps_labels);
            self.ids = carried.first().filter(|_| keeps_ids).cloned();
        }
        self.stride *= THINNING;
        data.rows = data.rows.select((0..data.rows.len()).step_by(THINNING));
        labels.iter_mut().for_each(|labels| thin(labels, THINNING));
        carried.iter_mut().for_each(|column| thin(&mut column.values, THINNING));
    }
}
