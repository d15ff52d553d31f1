"""Typeset and damage the sample documents in data/samples, and draw the README's picture from them."""

from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw

from docclean import Cleaner
from docclean.training import supplies
from evaluation.paper.damage import damaged

ROOT = Path(__file__).parents[1]
SAMPLES = {
    "contracts/lease.tif": (
        "salt_pepper",
        "tinos-400-normal",
        """LEASE OF STORAGE UNIT 14
This lease is made on 3 March 2021 between Harbour Yard Limited,
the landlord, and Miriam Okafor, the tenant.
1. The rent is 415.00 a month, payable on the first working day.
2. The tenant shall keep the unit dry, locked and free of fuel.
3. Either party may end this lease with 60 days of written notice.
4. A deposit of 830.00 is returned within two weeks of leaving.""",
    ),
    "contracts/offer.png": (
        "watermark",
        "arimo-400-normal",
        """OFFER OF SUPPLY, REFERENCE 7731
We offer to deliver 240 oak boards to your workshop before
the end of June, at a price of 18.75 for each board.
The boards are dried for two years and planed on both faces.
Transport is included for orders above 2,000.00 in value.
This offer stands for thirty days from the date of this letter.
Please sign the second copy and return it to our office.""",
    ),
    "invoices/repairs.jpg": (
        "blur",
        "carlito-400-normal",
        """INVOICE 20458 FROM NORTHGATE CYCLE REPAIRS
Issued on 17 September 2022 to the Parks Department
Twelve inner tubes fitted and tested, 96.00 in all
Four rear wheels straightened and balanced, 140.00
Brake cables replaced on nine bicycles, 112.50
The total due is 348.50, payable within 21 days.
Please quote the invoice number with your payment.""",
    ),
    "invoices/stationery.pdf": (
        "fade",
        "cousine-400-normal",
        """MILL LANE STATIONERY, RECEIPT 5562
Ledger, ruled, 200 pages      14.90
Carbon paper, one box          6.25
Envelopes, brown, 500         22.40
Ribbon for typewriter          8.75
Total paid in cash            52.30
Thank you, and keep this receipt.""",
    ),
}


def main() -> None:
    crops = []
    for name, (kind, font, text) in SAMPLES.items():
        page = Image.new("L", (1400, 700), 255)
        face = supplies.font(supplies.FOLDER / "fonts" / f"{font}.woff", 42)
        ImageDraw.Draw(page).multiline_text((100, 100), text, 0, face, spacing=30)
        scan = Image.fromarray(damaged(np.asarray(page), kind, 3, Random(3)))
        if kind == "salt_pepper":
            scan = scan.convert("1", dither=Image.Dither.NONE)
        path = ROOT / "data" / "samples" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        scan.save(path, dpi=(300, 300), **({"compression": "tiff_deflate"} if path.suffix == ".tif" else {}))
        path.with_suffix(".gt.txt").write_text(text + "\n")
        pair = scan, Cleaner.load()([scan])[0]
        crops.append(np.hstack([np.asarray(image.convert("RGB"))[160:300, 80:900] for image in pair]))
    Image.fromarray(np.vstack(crops)).save(ROOT / "docs" / "before-and-after.jpg", quality=80)


if __name__ == "__main__":
    main()
