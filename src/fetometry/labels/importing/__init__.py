"""Labels in other people's formats: HC18, masks, COCO and CVAT."""
