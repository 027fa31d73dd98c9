"""A tensor on a GPU beside `torch.linalg.svd` and `torch.pca_lowrank`. The target is 2x the exact SVD.

python benchmarks/gpu.py [DEVICE [ROWS]]. The default, cuda and 1,000,000 rows, needs about 16 GB there.
"""

import sys

import torch
from harness import seconds, show

import dimgauge as dg

COLUMNS, COMPONENTS = 768, 50


def main(device="cuda", rows="1000000"):
    if device.startswith("cuda") and not torch.cuda.is_available():
        sys.exit("PyTorch sees no GPU; `python benchmarks/gpu.py cpu 20000` checks the script without one")
    torch.manual_seed(0)
    rows = int(rows)
    values = torch.randn(rows, COLUMNS, device=device) * torch.arange(1, COLUMNS + 1, device=device) ** -0.3
    values = values @ torch.linalg.qr(torch.randn(COLUMNS, COLUMNS, device=device)).Q + 3

    # Each returns eigenvalues on the CPU, which also waits for the device to finish.
    def ours():
        return dg.fit(values, components=COMPONENTS, scale="center").spectrum.eigenvalues[:COMPONENTS]

    def variances(singular):
        return singular[:COMPONENTS].double().cpu().numpy() ** 2 / (rows - 1)

    def exact():
        return variances(torch.linalg.svd(values - values.mean(dim=0), full_matrices=False).S)

    def low_rank():
        return variances(torch.pca_lowrank(values, q=COMPONENTS + 10)[1])

    print(torch.cuda.get_device_name(device) if device.startswith("cuda") else device)
    found = ours()
    for name, peer in (("torch.linalg.svd", exact), ("torch.pca_lowrank", low_rank)):
        remark = f"eigenvalues differ by {abs(peer() / found - 1).max():.0e}"
        show(f"{rows:,} x {COLUMNS} float32, {name}", seconds(ours), seconds(peer), remark)


if __name__ == "__main__":
    main(*sys.argv[1:])
