/* Gives v4l2loopback the controls of a USB webcam, which no virtual driver has. */

/* As with uvcvideo, a value cannot be set while its automatic is on. */
static int webcam_set(struct v4l2_ctrl *value)
{
	struct v4l2_ctrl *automatic = value->priv;
	int manual = automatic->id == V4L2_CID_EXPOSURE_AUTO ? V4L2_EXPOSURE_MANUAL : 0;

	return automatic->cur.val == manual ? 0 : -EACCES;
}

static const struct v4l2_ctrl_ops webcam_ops = { .s_ctrl = webcam_set };

static void add_governed(struct v4l2_ctrl_handler *all, struct v4l2_ctrl *automatic, u32 id, int low, int high,
			 int step, int start)
{
	v4l2_ctrl_new_std(all, &webcam_ops, id, low, high, step, start)->priv = automatic;
}

static void add_webcam_controls(struct v4l2_ctrl_handler *all)
{
	u64 missing = BIT(V4L2_EXPOSURE_AUTO) | BIT(V4L2_EXPOSURE_SHUTTER_PRIORITY);

	add_governed(all, v4l2_ctrl_new_std_menu(all, NULL, V4L2_CID_EXPOSURE_AUTO, 3, missing, 3),
		     V4L2_CID_EXPOSURE_ABSOLUTE, 3, 2047, 1, 250);
	add_governed(all, v4l2_ctrl_new_std(all, NULL, V4L2_CID_AUTO_WHITE_BALANCE, 0, 1, 1, 1),
		     V4L2_CID_WHITE_BALANCE_TEMPERATURE, 2000, 6500, 10, 4000);
	add_governed(all, v4l2_ctrl_new_std(all, NULL, V4L2_CID_FOCUS_AUTO, 0, 1, 1, 1),
		     V4L2_CID_FOCUS_ABSOLUTE, 0, 250, 5, 0);
	v4l2_ctrl_new_std(all, NULL, V4L2_CID_EXPOSURE_AUTO_PRIORITY, 0, 1, 1, 1);
	v4l2_ctrl_new_std(all, NULL, V4L2_CID_GAIN, 0, 255, 1, 0);
	v4l2_ctrl_new_std(all, NULL, V4L2_CID_BRIGHTNESS, -64, 64, 1, -1);
}
