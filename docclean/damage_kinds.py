"""The four kinds of damage, in the order of the classifier's outputs. They are also the names of training folders."""

KINDS = ("salt_pepper", "blur", "fade", "watermark")
