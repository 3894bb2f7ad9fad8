"""Topics from three labels each. The vectors are simulated; use your sentence encoder's output for yours."""

import numpy as np
from tangentia import Classifier

random = np.random.default_rng(0)
names = np.array(["billing", "delivery", "login", "refund"])
topics = np.arange(2000) % 4
vectors = random.normal(size=(4, 384))[topics] + 3 * random.normal(size=(2000, 384))

labels = np.where(np.arange(2000) < 12, names[topics], "")  # An empty label is unknown.
model = Classifier(metric="cosine").fit(vectors[:1500], labels[:1500])
print("places on the map:", model.transform_map(vectors[1500:1503]))
print("accuracy on new texts:", model.score(vectors[1500:], names[topics[1500:]]))
