"""Fits the learned engine's fixed heads, on references alone, and writes them into the package.

What moves is model-labelled: facebook/detr-resnet-50 draws boxes round vehicles and people in
london's references. Which way is up is learned from upright references, turned.
"""

import numpy as np
import torch
from common import arguments, print_header, print_row
from PIL import Image
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from transformers import DetrForObjectDetection

import lookabout
from lookabout.compute.parallel import in_parallel
from lookabout.compute.signatures import unit_rows
from lookabout.engines import hub
from lookabout.engines.learned import heads
from lookabout.engines.learned.dinov2 import BACKBONES
from lookabout.engines.learned.engine import LearnedTrainer
from lookabout.photos import decoding, panoramas

MOVING_CLASSES = slice(1, 9)  # COCO's, from person to truck
DETECTED_HEIGHT_PX = 384
LABELLED_PHOTOS = 400
TURNED_PHOTOS = {"london": 70, "cambridge": 50, "museum": 60}
HELD_OUT_SHARE = 0.2


def pictures(folder, count):
    photos = lookabout.scan(folder / "references.csv")
    for number, photo in enumerate(photos[:: len(photos) // count][:count]):
        if photo.panorama:
            whole = panoramas.read_panorama(photo.path, photo.panorama)
            yield panoramas.cut_view(whole, photo.panorama, 47 * number)
        else:
            yield decoding.read_pixels(photo.path)


@torch.inference_mode()
def moving_boxes(detector, pixels):
    """Each box's chance of holding something that moves, and its centre and size."""
    width_px = DETECTED_HEIGHT_PX * pixels.shape[1] // pixels.shape[0]
    larger = np.asarray(Image.fromarray(pixels).resize((width_px, DETECTED_HEIGHT_PX)))
    values = torch.tensor((larger - hub.PIXEL_MEAN) / hub.PIXEL_STD, dtype=torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        found = detector(pixel_values=values.permute(2, 0, 1)[None])
    chances = found.logits[0].float().softmax(-1)[:, MOVING_CLASSES].sum(1)
    return chances.numpy(), found.pred_boxes[0].float().numpy()


def labelled_tokens(features, chances, boxes):
    """Patches at a box's edge, or in a doubtful box, are left out."""
    reach = (np.abs(features["centres"][:, None] - boxes[:, :2]) / (boxes[:, 2:] / 2)).max(axis=2)
    inside = ((reach < 0.9) & (chances > 0.8)).any(axis=1)
    clear = inside | ~((reach < 1.15) & (chances > 0.3)).any(axis=1)
    return unit_rows(features["tokens"][clear].astype(np.float32)), inside[clear]


def turned_layouts(trainer, pixels):
    turned = (np.ascontiguousarray(np.rot90(pixels, -turns)) for turns in range(4))
    return np.array([heads.layout(trainer.extract(one)) for one in turned]), np.arange(4)


def fitted(examples, freedom):
    """Weights with the bias last, and the accuracy on photos that were held out."""
    order = np.random.default_rng(0).permutation(len(examples))
    held_out, used = (
        [np.concatenate(column) for column in zip(*(examples[n] for n in part), strict=True)]
        for part in np.split(order, [round(HELD_OUT_SHARE * len(order))])
    )
    model = LogisticRegression(C=freedom, max_iter=300).fit(*used)
    weights = np.vstack([model.coef_.T, model.intercept_]).squeeze()
    return np.ascontiguousarray(weights, np.float16), 100 * model.score(*held_out)


def main():
    data = arguments(__doc__).parse_args().data
    detector = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    streets = list(pictures(data / "london", LABELLED_PHOTOS))
    boxes = [moving_boxes(detector, pixels) for pixels in streets]
    upright = [one for name, count in TURNED_PHOTOS.items() for one in pictures(data / name, count)]
    stored = {}
    print_header("right, on photos held out", "moving", "turning")
    for quality in BACKBONES:
        trainer = LearnedTrainer(quality)
        features = in_parallel(trainer.extract, streets)
        tokens = [labelled_tokens(one, *box) for one, box in zip(features, boxes, strict=True)]
        layouts = list(in_parallel(lambda one, own=trainer: turned_layouts(own, one), upright))
        stored[f"{quality}/moving"], moving = fitted(tokens, freedom=3)
        stored[f"{quality}/turning"], turning = fitted(layouts, freedom=30)
        print_row(quality, moving, turning)
    save_file(stored, heads.FILE)


if __name__ == "__main__":
    main()
