"""An embedding as a step of a scikit-learn pipeline."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from tangentia import Embedder

train, test, train_labels, test_labels = train_test_split(*load_digits(return_X_y=True), random_state=0)
pipeline = make_pipeline(Embedder(n_components=2), KNeighborsClassifier()).fit(train, train_labels)
print("accuracy on unseen digits, from two dimensions:", pipeline.score(test, test_labels))
