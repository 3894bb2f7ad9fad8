//! The first layer's weights, as images.

use ndarray::Array2;
use tangentia_compute::Buffer;

use crate::network::Kind;
use crate::{Error, ImageShape, Model, PixelOrder, Result};

/// What each unit of a first layer looks for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Filters {
    /// The shape of one filter: that of a row, or of a patch.
    pub shape: ImageShape,
    /// A row for each unit.
    pub weights: Array2<f32>,
}

impl Model {
    /// The filters of a model of images; for GNMF, its basis. `image` is for a model that was not told its shape.
    pub fn filters(&self, image: Option<ImageShape>) -> Result<Filters> {
        let (networks, first) = (&self.networks, &self.networks.encoder[0]);
        let image = self.schema().image.or(image).filter(|image| image.size() == self.schema().width);
        let image = image.ok_or_else(|| {
            Error::Model(
                "filters are pictures, and this model's rows are not images; if they are, give --image-shape. \
                 For a table, `explain` and `plot tangents` name the columns that matter"
                    .into(),
            )
        })?;
        let patch = |size| ImageShape { height: size, width: size, order: PixelOrder::Rows, ..image };
        let shape = match first.kind {
            Kind::Convolution(windows) => patch(windows.size),
            _ => networks.patches.map_or(image, |patches| patch(patches.size)),
        };
        let is_factored = networks.encoder.iter().any(|layer| layer.kind == Kind::NonNegative);
        let weights = match networks.decoder.as_deref() {
            Some([basis]) if is_factored => basis.weights().clone(),
            _ => first.weights().transposed(),
        };
        Ok(Filters {
            shape,
            weights: Array2::from_shape_fn(weights.view().shape(), |(i, j)| weights.row(i)[j]),
        })
    }
}
