"""What tracking and motion share: small pictures, flow and the background."""
