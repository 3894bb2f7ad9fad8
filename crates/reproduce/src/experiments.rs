//! The list of what can be reproduced.

use tangentia::Result;

use crate::lab::Lab;
use crate::sets::Source::{self, Cifar, Coil, Mnist, Rectangles, Reuters};
use crate::{caeh, gae};

pub struct Experiment {
    pub name: &'static str,
    pub about: &'static str,
    pub needs: &'static [Source],
    pub run: fn(&Lab) -> Result<()>,
}

const fn experiment(
    name: &'static str,
    about: &'static str,
    needs: &'static [Source],
    run: fn(&Lab) -> Result<()>,
) -> Experiment {
    Experiment { name, about, needs, run }
}

pub static EXPERIMENTS: [Experiment; 21] = [
    experiment("gae-table-1", "Clustering MNIST", &[Mnist], gae::clusters::of_mnist),
    experiment("gae-table-2", "Clustering COIL-20", &[Coil], gae::clusters::of_coil),
    experiment("gae-table-3", "Saturation", &[Mnist, Coil], gae::clusters::saturation),
    experiment("gae-table-4", "Classifying MNIST and CIFAR-10", &[Mnist, Cifar], gae::errors::table),
    experiment("gae-figure-1", "Local eigenvectors of a Gaussian", &[], gae::theory::gaussian),
    experiment("gae-figure-2", "The duck in two units", &[Coil], gae::theory::duck),
    experiment("gae-figure-3", "t-SNE of COIL-20's codes", &[Coil], gae::clusters::coil_maps),
    experiment("gae-figure-4", "t-SNE of MNIST's codes", &[Mnist], gae::clusters::mnist_maps),
    experiment("gae-figure-5", "Filters by method", &[Cifar], gae::filters::by_method),
    experiment("gae-figure-6", "Filters by graph weight", &[Cifar], gae::filters::by_weight),
    experiment("gae-figure-7", "Filters by neighbours", &[Cifar], gae::filters::by_neighbors),
    experiment("gae-equation-6", "The graph term as a Jacobian norm", &[Mnist], gae::theory::equation),
    experiment("gnmf", "GNMF with its own paper's settings", &[Coil], gae::clusters::gnmf),
    experiment("caeh-mnist", "Logistic regression and fine-tuning", &[Mnist], caeh::mnist::table),
    experiment(
        "caeh-tangent-classifier",
        "With all labels and with few",
        &[Mnist],
        caeh::mnist::tangent_classifier,
    ),
    experiment("caeh-units", "Error against the number of units", &[Mnist], caeh::mnist::units),
    experiment("caeh-depth", "rot, bg-img and rect", &[Mnist, Cifar, Rectangles], caeh::depth::table),
    experiment("caeh-cifar", "Classifying CIFAR-10", &[Cifar], caeh::cifar::table),
    experiment("caeh-spectra", "Spectra of the Jacobian", &[Mnist], caeh::geometry::spectra),
    experiment("caeh-contraction", "Contraction ratios", &[Mnist], caeh::geometry::contraction),
    experiment(
        "caeh-tangents",
        "Tangents of digits and of stories",
        &[Mnist, Reuters],
        caeh::geometry::tangents,
    ),
];
