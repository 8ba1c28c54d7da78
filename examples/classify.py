"""Classify photos with a real model, with fastresample preparing its input.

    pip install ".[files,torch]" transformers
    python examples/classify.py photo.jpg

The first run downloads the model from Hugging Face.
"""

import argparse

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModelForImageClassification

import fastresample as fr


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the three likeliest labels for each photo.")
    parser.add_argument("photos", nargs="+")
    parser.add_argument("--model", default="microsoft/resnet-50", help="an image classifier on Hugging Face")
    arguments = parser.parse_args()

    config = hf_hub_download(arguments.model, "preprocessor_config.json")
    preprocess = fr.Preprocessor.from_config(config, dtype=torch.float32)
    model = AutoModelForImageClassification.from_pretrained(arguments.model)

    with torch.inference_mode():
        best = model(**preprocess.model_inputs(arguments.photos)).logits.softmax(dim=1).topk(3)
    for path, chances, labels in zip(arguments.photos, best.values.tolist(), best.indices.tolist(), strict=True):
        print(path)
        for chance, label in zip(chances, labels, strict=True):
            print(f"  {chance:6.1%}  {model.config.id2label[label]}")


if __name__ == "__main__":
    main()
