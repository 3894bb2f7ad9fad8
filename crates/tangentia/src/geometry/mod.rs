//! The local shape of what a model learned.
